// When the recorder looks for the limit that holds a thread up.
extern "C" {
#include "model/calls.h"
#include "record/culpritlist.h"
#include "record/limits.h"
}

#include <gmock/gmock.h>

namespace
{

struct FakeCgroup {
    bool hasHitLimit = false;
    int lookCount = 0;
} fakeCgroup;

class MemoryLimit : public testing::Test
{
protected:
    void SetUp() override { fakeCgroup = {}; }
    void TearDown() override { culprit_list_deinit(&m_list); }

    // Each call is a sum of the next millisecond.
    bool isBlamedFor(amounts sum)
    {
        sum.start = m_now;
        sum.end = m_now += 1000000;
        const identity who = {};
        const culprits others = {};
        own_record record = {};
        culprit_list_fill(&m_list, &who, &sum, &others, &record);
        text rest = {reinterpret_cast<const char *>(record.culprits),
                     reinterpret_cast<const char *>(record.culprits) + record.culprits_size};
        own_culprit first = {};
        return own_culprit_take(&rest, &first) && first.role == OWN_MEMORY_LIMIT;
    }

    bool isBlamedForFault()
    {
        amounts sum = {};
        sum.ns = 1000;
        sum.source = CALL_MEMORY;
        return isBlamedFor(sum);
    }

    bool isBlamedForReclaim()
    {
        amounts sum = {};
        sum.running_ns = sum.reclaim_ns = 1000;
        return isBlamedFor(sum);
    }

private:
    culprit_list m_list = {};
    uint64_t m_now = 1000000000;
};

} // namespace

// The linker takes this one, and not that which reads the machine's cgroups.
extern "C" bool limit_find(limit *limit, resource /*resource*/, int /*tid*/)
{
    fakeCgroup.lookCount++;
    *limit = {"/service", "memory.max of 4 MiB"};
    return fakeCgroup.hasHitLimit;
}

TEST_F(MemoryLimit, IsBlamedFromTheFirstReclaimHoweverLongTheFaultsBefore)
{
    for (const int faultMs : {1, 20, 120, 300, 480}) {
        TearDown();
        fakeCgroup.hasHitLimit = false;
        for (int ms = 0; ms < faultMs; ms++)
            ASSERT_FALSE(isBlamedForFault());
        fakeCgroup.hasHitLimit = true;
        EXPECT_TRUE(isBlamedForReclaim()) << faultMs;
        EXPECT_TRUE(isBlamedForFault()) << faultMs;
    }
}

TEST_F(MemoryLimit, IsRarelyLookedForWhileTheMachineItselfReclaims)
{
    for (int ms = 0; ms < 1000; ms++)
        ASSERT_FALSE(isBlamedForReclaim());
    EXPECT_THAT(fakeCgroup.lookCount, testing::AllOf(testing::Gt(0), testing::Lt(20)));
}
