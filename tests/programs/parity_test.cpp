// Recordings made now: against hotspot 1.6's own parser, and of a perf that is killed.
#include "programs/tools.h"
#include "support/live.h"
#include "support/wire.h"

#include <QRegularExpression>
#include <QSet>

#include <gmock/gmock.h>

using testing::HasSubstr;

namespace
{

using StackBySample = std::map<std::pair<uint64_t, int32_t>, QString>; // by time and thread

StackBySample clockSamples(const Stream &stream)
{
    StackBySample stacks;
    for (const Event &event : stream.events) {
        if (event.type == Event::Sample && event.column == "cpu-clock")
            stacks[{event.time, event.tid}] = QString::fromStdString(event.stack);
    }
    return stacks;
}

// Under -g, the stock parser puts a nameless frame between the program and the kernel, whose frames are numbers here.
QString withoutBogusFrame(QString stack)
{
    static const QRegularExpression bogus(R"(;\?(;\d{20}))");
    return stack.replace(bogus, "\\1");
}

// The functions that gcc has split, and then inlined into themselves, according to addr2line.
QSet<QString> inlinedIntoThemselves(const QString &binary)
{
    const QString script = R"(objdump -d "$0" | awk -F: '/^ +[0-9a-f]+:/ { print $1 }' | tr -d ' ' |
                              addr2line -aifCe "$0" | grep -v '^[/?]' | uniq --repeated)";
    const QStringList names = QString(mustRun({"sh", "-c", script, binary})).split('\n', Qt::SkipEmptyParts);
    return {names.begin(), names.end()};
}

// Allows for the names that the stock parser is known to get wrong.
bool isSameFunction(const QString &ours, const QString &theirs)
{
    // It leaves out the name of a function without a linkage name, but not its scope.
    if (const int gap = (theirs + "::").indexOf("::::"); gap != -1)
        return ours.startsWith(theirs.left(gap + 2)) && ours.endsWith(theirs.mid(gap + 2)) && ours != theirs;
    // It names code without a symbol after an unrelated one.
    return ours == theirs || (theirs == "_init" && ours.endsWith("@plt")) ||
           (theirs.startsWith("typeinfo for ") && ours == "?");
}

// The stock parser may show a function that is inlined into itself once.
bool isSameStack(const QStringList &ours, const QStringList &theirs, const QSet<QString> &doubled)
{
    int matched = 0;
    for (int i = 0; i < ours.size(); ++i) {
        if (matched < theirs.size() && isSameFunction(ours[i], theirs[matched]))
            ++matched;
        else if (i == 0 || ours[i] != ours[i - 1] || !doubled.contains(ours[i]))
            return false;
    }
    return matched == theirs.size();
}

} // namespace

TEST(LiveParity, EachSampleHasTheStackThatHotspotsParserGivesIt)
{
    SKIP_WITHOUT_TRACING();
    const QString stock = qEnvironmentVariable("STOCK_PERFPARSER");
    if (stock.isEmpty())
        GTEST_SKIP() << "STOCK_PERFPARSER does not name hotspot 1.6's parser; scripts/test-hotspot-sid sets it";
    const QSet<QString> doubled = inlinedIntoThemselves(ORDINARY_WORKLOAD);

    for (const QString unwinding : {"fp", "dwarf"}) {
        const QString path = scratchPath("ordinary.data");
        ASSERT_EQ(perfRecord(path, "-m 64M -e cpu-clock --call-graph " + unwinding, {ORDINARY_WORKLOAD}).status, 0);
        const Outcome outcome = run({stock, "--input", path, "--max-frames", "1024", "--kallsyms", "/dev/null"});
        const Stream theirStream = readStream(outcome.out, Reader::Hotspot16);
        const Stream ourStream = convert(path, {"--charge", "none", "--fold", "0"});
        const StackBySample theirs = clockSamples(theirStream);
        const StackBySample ours = clockSamples(ourStream);
        ASSERT_EQ(ours.size(), theirs.size());

        size_t inVdso = 0;
        for (const auto &[sample, stack] : ours) {
            const QString expected = unwinding == "fp" ? withoutBogusFrame(theirs.at(sample)) : theirs.at(sample);
            // The stock parser does not open the vdso.
            if (stack.contains("clock_gettime") || stack.contains("now()"))
                ++inVdso;
            else
                EXPECT_TRUE(isSameStack(stack.split(';'), expected.split(';'), doubled))
                    << "ours:   " << stack.toStdString() << "\ntheirs: " << expected.toStdString();
        }
        EXPECT_LT(inVdso, ours.size() / 100);

        const CostByStack costs = Profile(ourStream.events).column("cpu-clock");
        EXPECT_EQ(total(costs), total(Profile(theirStream.events).column("cpu-clock")));
        EXPECT_GT(under(costs, "first_spin"), total(costs) / 50);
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
