// The released values that abidiff cannot see, because no function's type has them.
#include "offcpuledger.h"

#include <gtest/gtest.h>

TEST(ReleasedConstants, KeepTheirValues)
{
    EXPECT_EQ(OFFCPU_KIND_COUNT, 3);
    EXPECT_EQ(OFFCPU_ALL_KINDS, 7U);
    EXPECT_EQ(OFFCPU_REASON_COUNT, 10);
    EXPECT_EQ(OFFCPU_UNKNOWN_CPU, 0xffffffffU);
    EXPECT_EQ(OFFCPU_EMPTY_STACK, 0);
    EXPECT_EQ(OFFCPU_DEFAULT_FOLD_NS, 5000000);
    EXPECT_EQ(OFFCPU_MAX_FOLD_NS, 10000000000);
    EXPECT_EQ((std::vector<int>{OFFCPU_KEEP, OFFCPU_FOLDED}), (std::vector<int>{0, 1}));
    EXPECT_EQ((std::vector<int>{OFFCPU_USE_RUNNING, OFFCPU_USE_SOFTIRQ, OFFCPU_USE_HARDIRQ, OFFCPU_USE_LOCK_SPIN,
                                OFFCPU_USE_LOCK_SLEEP, OFFCPU_USE_OTHER_OFF_CPU, OFFCPU_USE_UNKNOWN, OFFCPU_USE_COUNT}),
              (std::vector<int>{0, 1, 2, 3, 4, 5, 6, 7}));
}

TEST(Options, AFoldingTimeNeedsItsUnit)
{
    offcpu_charge_options options{};
    for (const auto &[text, ns] : std::map<std::string, uint64_t>{
             {"0", 0}, {"7ns", 7}, {"1.5ns", 2}, {"500us", 500000}, {"0.25ms", 250000}, {"10s", 10000000000}}) {
        EXPECT_EQ(offcpu_parse_fold(text.c_str(), &options), nullptr) << text;
        EXPECT_EQ(options.fold_ns, ns) << text;
    }
    for (const char *text : {"", "5", "ms", "1.ms", ".5ms", "-1ms", "10.1s", "5 ms", "99999999999999999999ns"})
        EXPECT_NE(offcpu_parse_fold(text, &options), nullptr) << text;
}
