// What the collector shares out among the CPUs: the pool of log entries, the rings' memory and the rate of stacks.
extern "C" {
#include "bpf/rings.h"
#include "bpf/stackrate.h"
#include "bpf/timeorder.h"
}

#include <gmock/gmock.h>

#include <algorithm>
#include <memory>
#include <random>
#include <set>
#include <thread>
#include <vector>

namespace
{

struct Pool {
    explicit Pool(unsigned blockCount)
        : entries(size_t{blockCount} * BLOCK_ENTRIES), all{blocks.get(), entries.data(), blockCount}
    {
        logs_give_all_blocks(&all);
    }

    // Marks them, and returns how many it got.
    uint64_t fill(cpu_log &log, uint64_t wanted, uint32_t count = 1)
    {
        uint64_t filled = 0;
        for (uint64_t at = 0; filled < wanted && (at = log_reserve(&log, blocks.get(), count)) != NO_POSITION;) {
            for (uint32_t i = 0; i < count; ++i, ++filled)
                EXPECT_EQ(logs_entry(&all, &log, at + i)->window++, 0) << "in use, or not cleared";
        }
        return filled;
    }

    std::unique_ptr<block_pool> blocks = std::make_unique<block_pool>();
    std::vector<entry> entries;
    logs all;
};

// CPUs that use their budgets. They take a new shift at the start of an epoch, as the samplers do.
struct Machine {
    std::set<uint32_t> run(int epochs, uint64_t busyCpus, uint64_t cutDumps = 0)
    {
        std::set<uint32_t> shifts;
        for (int i = 0; i < epochs; ++i) {
            const uint64_t stacks =
                busyCpus * 2 * scaled_budget(DRAW_BUDGET, rate.shift) + (busyCpus * ticksPerEpoch >> rate.shift);
            stack_rate_review(&rate, ++epoch << EPOCH_BITS);
            rate.spent_ns += stacks * stack_cost_ns(dumpBytes);
            rate.cut_dumps += cutDumps;
            shifts.insert(rate.shift);
        }
        return shifts;
    }

    static constexpr uint64_t ticksPerEpoch = 134;
    uint64_t dumpBytes = 4096;
    stack_rate rate = {machine_stack_budget_ns(1000), 0, 0, 0, 0, 0, 0};
    uint64_t epoch = 1000;
};

} // namespace

TEST(Budget, OneCpuOfManyHasAWholeLog)
{
    Pool pool(logs_block_count(64, 64, false));
    EXPECT_LE(pool.entries.size() * sizeof(entry), 24000000);
    std::vector<cpu_log> logs(64);
    for (size_t cpu = 1; cpu < logs.size(); ++cpu)
        EXPECT_EQ(pool.fill(logs[cpu], 100), 100);
    // Each round begins elsewhere in a block.
    for (int round = 0; round < 100; ++round) {
        ASSERT_EQ(pool.fill(logs[0], 2ULL * LOG_SIZE, 2), LOG_SIZE);
        logs_release(&pool.all, logs.data(), logs[0].head);
        ASSERT_EQ(pool.fill(logs[0], 7), 7);
        logs_release(&pool.all, logs.data(), logs[0].head);
    }
}

TEST(Budget, AnEmptyPoolRefusesEntriesUntilABlockIsBack)
{
    Pool pool(3);
    cpu_log first = {};
    cpu_log second = {};
    EXPECT_EQ(pool.fill(first, LOG_SIZE), 3 * BLOCK_ENTRIES);
    logs_release(&pool.all, &first, BLOCK_ENTRIES - 1);
    EXPECT_EQ(pool.fill(second, 1), 0);
    logs_release(&pool.all, &first, BLOCK_ENTRIES);
    EXPECT_EQ(pool.fill(second, BLOCK_ENTRIES - 1), BLOCK_ENTRIES - 1);
    EXPECT_EQ(pool.fill(second, 2, 2), 0);
    EXPECT_EQ(pool.fill(second, 2), 1);
}

TEST(Budget, AnInterruptInsideAClaimCostsNoBlock)
{
    Pool pool(4);
    cpu_log log = {};
    const uint32_t block = pool_take(pool.blocks.get());
    EXPECT_EQ(pool.fill(log, 1), 1);
    log_add_block(&log, CLAIM_AHEAD, block);
    for (int i = 0; i < 2 * LOG_SLOTS; ++i) {
        ASSERT_EQ(pool.fill(log, BLOCK_ENTRIES), BLOCK_ENTRIES);
        logs_release(&pool.all, &log, log.head);
    }
    // The head is at the second entry of a block.
    EXPECT_EQ(logs_free_blocks(&pool.all), 3);
}

TEST(Budget, CpusThatRaceNeverGetTheSameBlock)
{
    Pool pool(0);
    pool.all.block_count = MAX_BLOCKS;
    logs_give_all_blocks(&pool.all);
    std::vector<uint32_t> taken[2];
    const auto takeHalf = [&](std::vector<uint32_t> &blocks) {
        while (blocks.size() < MAX_BLOCKS / 2) {
            if (const uint32_t block = pool_take(pool.blocks.get()))
                blocks.push_back(block);
        }
    };
    std::thread other(takeHalf, std::ref(taken[1]));
    takeHalf(taken[0]);
    other.join();
    std::set<uint32_t> distinct(taken[0].begin(), taken[0].end());
    distinct.insert(taken[1].begin(), taken[1].end());
    EXPECT_EQ(distinct.size(), MAX_BLOCKS);
    EXPECT_EQ(pool_take(pool.blocks.get()), 0);
}

TEST(Budget, RingsShare32Megabytes)
{
    constexpr size_t kB = 1024;
    EXPECT_EQ(rings_share(1), 16 * kB * kB);
    EXPECT_EQ(rings_share(32), kB * kB);
    EXPECT_EQ(rings_share(33), 512 * kB);
    EXPECT_EQ(rings_share(1000), 256 * kB);
}

TEST(Budget, StacksFallToThoseOfEightCpusAndComeBack)
{
    Machine machine;
    EXPECT_THAT(machine.run(50, 8), testing::ElementsAre(0));
    EXPECT_THAT(machine.run(2, 64), testing::ElementsAre(0, 3));
    EXPECT_THAT(machine.run(50, 64), testing::ElementsAre(3));
    EXPECT_THAT(machine.run(50, 33), testing::ElementsAre(3));
    EXPECT_THAT(machine.run(3 * (CALM_EPOCHS + 1) + 1, 2), testing::ElementsAre(0, 1, 2, 3));
    EXPECT_THAT(machine.run(50, 2), testing::ElementsAre(0));
}

TEST(Budget, DeepStacksGetNoMoreTimeThanOrdinaryOnes)
{
    Machine machine;
    machine.dumpBytes = LARGEST_DUMP;
    machine.run(2, 8);
    EXPECT_THAT(machine.run(50, 8), testing::SizeIs(1));
    // Each halving that it takes was needed.
    EXPECT_LE(machine.rate.spent_ns, machine.rate.budget_ns);
    EXPECT_GT(machine.rate.spent_ns, machine.rate.budget_ns / 2);
    EXPECT_GT(machine.rate.shift, 0);
}

TEST(Budget, CrowdedRingsLowerTheRateWithinLimits)
{
    Machine machine;
    EXPECT_THAT(machine.run(50, 1, 1), testing::ElementsAre(0, 1, 2, 3));
    machine.run(3 * (CALM_EPOCHS + 1) + 1, 1);
    EXPECT_EQ(machine.rate.shift, 0);
}

TEST(Budget, ADrainIsInTimeOrderAndKeepsTies)
{
    std::mt19937_64 random(1); // NOLINT(cert-msc32-c,cert-msc51-cpp): every run has the same input
    for (const uint64_t range : {1ULL, 500ULL, 1ULL << 25, ~0ULL}) {
        time_order order = {};
        std::vector<std::pair<uint64_t, uint32_t>> expected;
        for (uint32_t i = 0; i < 2000; ++i) {
            expected.emplace_back(123456789 + random() % range, i);
            ASSERT_TRUE(time_order_add(&order, {expected.back().first, i, 0, false}));
        }
        std::sort(expected.begin(), expected.end());
        ASSERT_TRUE(time_order_sort(&order));
        for (size_t i = 0; i < expected.size(); ++i)
            ASSERT_EQ(static_cast<const timed_item *>(order.items.items)[i].position, expected[i].second);
        time_order_deinit(&order);
    }
}
