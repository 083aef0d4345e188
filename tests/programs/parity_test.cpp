// Recordings made now: against hotspot 1.6's own parser, and of a perf that is killed.
#include "support/live.h"
#include "support/wire.h"

#include <QRegularExpression>

#include <gmock/gmock.h>

using testing::HasSubstr;

namespace
{

// Under -g, the stock parser puts a nameless frame between the program and the kernel, whose frames are numbers here.
CostByStack withoutBogusFrames(const CostByStack &costs)
{
    const QRegularExpression bogus(R"(;\?(;\d{20}))");
    CostByStack mended;
    for (const auto &[stack, cost] : costs)
        mended[QString::fromStdString(stack).replace(bogus, "\\1").toStdString()] += cost;
    return mended;
}

} // namespace

TEST(LiveParity, CostPerStackIsThatOfHotspotsParser)
{
    SKIP_WITHOUT_TRACING();
    const QString stock = qEnvironmentVariable("STOCK_PERFPARSER");
    if (stock.isEmpty())
        GTEST_SKIP() << "STOCK_PERFPARSER does not name hotspot 1.6's parser; scripts/test-hotspot-sid sets it";

    for (const QString unwinding : {"fp", "dwarf"}) {
        const QString path = scratchPath("ordinary.data");
        ASSERT_EQ(perfRecord(path, "-m 64M -e cpu-clock --call-graph " + unwinding, {ORDINARY_WORKLOAD}).status, 0);
        const Outcome outcome = run({stock, "--input", path, "--max-frames", "1024", "--kallsyms", "/dev/null"});
        const CostByStack theirs = Profile(readStream(outcome.out, Reader::Hotspot16).events).column("cpu-clock");
        const CostByStack ours = Profile(convert(path, {"--charge", "none", "--fold", "0"}).events).column("cpu-clock");

        const CostByStack expected = unwinding == "fp" ? withoutBogusFrames(theirs) : theirs;
        uint64_t differing = 0;
        for (const auto &[stack, cost] : ours) {
            // The stock parser does not open the vdso.
            if (stack.find("clock_gettime") == Stack::npos && stack.find("now()") == Stack::npos)
                EXPECT_EQ(cost, expected.count(stack) ? expected.at(stack) : 0) << stack;
            else
                differing += cost;
        }
        EXPECT_EQ(total(ours), total(theirs));
        EXPECT_LT(differing, total(ours) / 100);
        EXPECT_GT(under(ours, "first_spin"), total(ours) / 50);
    }
}

TEST(LiveDamage, AKilledPerfIsReadWithThisMachinesTracefs)
{
    SKIP_WITHOUT_TRACING();
    // perf is the workload's parent.
    const QString path = scratchPath("killed.data");
    const QString script = "'" WORKLOAD "' ratio 2000 >/dev/null; kill -KILL $PPID";
    for (const QString compression : {"", " -z"}) {
        perfRecord(path, "-m 16 -e irq:softirq_entry -e irq:softirq_exit" + compression, {"/bin/sh", "-c", script});
        const QJsonObject figures = report(path);
        EXPECT_THAT(warningsOf(figures), testing::AllOf(HasSubstr("perf was killed"), HasSubstr("taken from /sys/")));
        // Each round sends four messages.
        EXPECT_THAT(figure(rowNamed(figures, "NET_RX"), "count"),
                    testing::AllOf(testing::Gt(2000U), testing::Le(8100U)));
    }
}
