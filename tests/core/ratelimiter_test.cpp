// How `record` follows a load, at a limit of 1,000 events a second and a reading every 5 ms.
extern "C" {
#include "record/ratelimiter.h"
}

#include <gtest/gtest.h>

namespace
{

class RateLimiter : public testing::Test
{
protected:
    RateLimiter()
    {
        m_limiter.last_level = 2;
        m_limiter.rate_step = 4;
        m_limiter.max_rate = 1000;
    }

    size_t levelAfter(uint64_t rate, uint64_t milliseconds)
    {
        for (uint64_t passed = 0; passed < milliseconds; passed += 5) {
            const size_t level = m_limiter.level;
            limiter_update(&m_limiter, m_limiter.time + 5000000, m_limiter.count + rate / 200);
            m_changes += level != m_limiter.level;
        }
        return m_limiter.level;
    }

    int changes() const { return m_changes; }

private:
    rate_limiter m_limiter{};
    int m_changes = 0;
};

} // namespace

TEST_F(RateLimiter, HoldsAtItsRateAndThroughAShortBurst)
{
    levelAfter(1000, 10000);
    levelAfter(10000, 10);
    levelAfter(200, 1000);
    EXPECT_EQ(changes(), 0);
}

TEST_F(RateLimiter, DropsAtOnceUnderAFloodAndComesBack)
{
    EXPECT_EQ(levelAfter(200000, 5), 1U);
    EXPECT_EQ(levelAfter(200000, 5), 2U);
    EXPECT_EQ(levelAfter(200000, 5000), 2U);
    EXPECT_EQ(levelAfter(1600, 500), 1U);
    EXPECT_EQ(levelAfter(400, 500), 0U);
}

TEST_F(RateLimiter, DoesNotFlapAroundItsRate)
{
    for (int second = 0; second < 20; ++second)
        levelAfter(second % 2 ? 800 : 1400, 1000);
    EXPECT_EQ(changes(), 1);
}
