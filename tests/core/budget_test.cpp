// How `record` follows a load, at a budget of 1,000 events a second and a reading every 5 ms.
extern "C" {
#include "record/budget.h"
}

#include <gtest/gtest.h>

namespace
{

class Budget : public testing::Test
{
protected:
    Budget()
    {
        m_dial.last_level = 2;
        m_dial.rate_step = 4;
        m_dial.max_rate = 1000;
    }

    size_t levelAfter(uint64_t rate, uint64_t milliseconds)
    {
        for (uint64_t passed = 0; passed < milliseconds; passed += 5) {
            const size_t level = m_dial.level;
            dial_update(&m_dial, m_dial.time + 5000000, m_dial.count + rate / 200);
            m_changes += level != m_dial.level;
        }
        return m_dial.level;
    }

    int changes() const { return m_changes; }

private:
    dial m_dial{};
    int m_changes = 0;
};

} // namespace

TEST_F(Budget, HoldsAtItsRateAndThroughAShortBurst)
{
    levelAfter(1000, 10000);
    levelAfter(10000, 10);
    levelAfter(200, 1000);
    EXPECT_EQ(changes(), 0);
}

TEST_F(Budget, DropsAtOnceUnderAFloodAndComesBack)
{
    EXPECT_EQ(levelAfter(200000, 5), 1U);
    EXPECT_EQ(levelAfter(200000, 5), 2U);
    EXPECT_EQ(levelAfter(200000, 5000), 2U);
    EXPECT_EQ(levelAfter(1600, 500), 1U);
    EXPECT_EQ(levelAfter(400, 500), 0U);
}

TEST_F(Budget, DoesNotFlapAroundItsRate)
{
    for (int second = 0; second < 20; ++second)
        levelAfter(second % 2 ? 800 : 1400, 1000);
    EXPECT_EQ(changes(), 1);
}
