// The 95% bounds must cover the truth in at least 90% of the runs.
#include "core/thinning.h"

#include <gtest/gtest.h>

#include <cmath>
#include <fstream>
#include <map>
#include <random>

namespace
{

constexpr size_t softirqCount = 101000;

struct Coverage {
    int runs = 0;
    int covered = 0;
    int declined = 0;
    double widest = 0;

    void add(const Load &load, const offcpu_row &row)
    {
        double truth = 0;
        for (const Softirq &softirq : load)
            truth += static_cast<double>(softirq.ns);
        const auto total = static_cast<double>(row.total_ns);
        ++runs;
        declined += row.method == OFFCPU_DECLINED;
        covered += std::abs(total - truth) <= static_cast<double>(row.error_ns);
        widest = std::max(widest, total > 0 ? static_cast<double>(row.error_ns) / total : 0);
    }

    void check(const std::string &name) const
    {
        testing::Test::RecordProperty(name, std::to_string(covered) + " of " + std::to_string(runs) + ", declined " +
                                                std::to_string(declined) + ", widest " + std::to_string(widest));
        EXPECT_GE(covered, 0.9 * runs) << declined << " were declined";
    }
};

// About 100,000 softirqs a second, of about 3 us.
Load makeLoad(const std::string &shape, uint64_t seed)
{
    std::mt19937_64 random(seed);
    const auto uniform = [&] { return (static_cast<double>(random() >> 11U) + 1) / 0x1p53; };
    Load load;
    double time = 1e6;
    for (size_t i = 0; i < softirqCount; ++i) {
        double ns = 2000 + 2000 * uniform();
        double gap = 6000 + 2000 * uniform();
        if (shape == "bursty" && uniform() < 0.001) {
            gap = -5e6 * std::log(uniform());
            ns *= 10; // the caches have gone cold
        } else if (shape == "spiky" && uniform() < 0.001) {
            ns = 2e6;
        } else if (shape == "periodic") {
            ns = i % 4 ? 1500 + 100 * uniform() : 7500 + 100 * uniform();
        } else if (shape == "heavy_tailed") {
            ns = 1000 / std::pow(uniform(), 1 / 1.5);
        }
        load.push_back({static_cast<uint64_t>(time), static_cast<uint64_t>(ns)});
        time += std::floor(ns + gap);
    }
    return load;
}

const std::map<std::string, Thinning> modes = {
    {"period", {101, 0, 0, false, 0}},
    {"period_and_clock", {101, 0, 1000003, false, 0}},
    {"alternating", {101, 0, 0, true, 0}},
    {"frequency", {0, 1000, 0, false, 0}},
    {"frequency_and_clock", {0, 1000, 1000003, false, 0}},
    {"clock", {0, 0, 1000003, false, 0}},
};

using Bound = testing::TestWithParam<std::string>;

} // namespace

TEST_P(Bound, CoversTheTruthInEachMode)
{
    std::map<std::string, Coverage> byMode;
    for (uint64_t seed = 1; seed <= 60; ++seed) {
        const Load load = makeLoad(GetParam(), seed);
        for (auto [name, thinning] : modes) {
            thinning.phase = seed * 7919;
            byMode[name].add(load, surveyThinned(load, thinning));
        }
    }
    for (const auto &[name, coverage] : byMode) {
        SCOPED_TRACE(name);
        coverage.check(name);
    }
    // From its lower to its upper end, for 1,000 samples.
    if (GetParam() == "steady") {
        EXPECT_LE(2 * byMode["period"].widest, 0.2);
    }
}

INSTANTIATE_TEST_SUITE_P(Simulated, Bound, testing::Values("steady", "bursty", "periodic", "heavy_tailed"),
                         [](const auto &shape) { return shape.param; });

// A thousand pairs hold one such softirq on average, and often none.
TEST(RareLongSoftirqs, AreCoveredWithAClockAndNamedAsABiasWithout)
{
    Coverage withClock;
    for (uint64_t seed = 1; seed <= 60; ++seed) {
        const Load load = makeLoad("spiky", seed);
        withClock.add(load, surveyThinned(load, {101, 0, 1000003, false, seed * 7919}));
        EXPECT_TRUE(surveyThinned(load, {101, 0, 0, false, seed * 7919}).hasBias);
    }
    withClock.check("period_and_clock");
}

TEST(RealBound, CoversNginxAtEveryPhase)
{
    std::ifstream file(RECORDING_DIR "/nginx/softirqs.txt");
    Load load;
    uint64_t time = 1000000;
    for (uint64_t gap = 0, ns = 0; file >> gap >> ns; time += ns)
        load.push_back({time += gap, ns});
    ASSERT_GT(load.size(), 30000U);

    Coverage coverage;
    for (uint64_t phase = 0; phase < 101; ++phase)
        coverage.add(load, surveyThinned(load, {101, 0, 0, false, phase}));
    coverage.check("nginx");
}
