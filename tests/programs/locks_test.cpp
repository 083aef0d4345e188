// Lock waits in real recordings, against perf lock contention and an independent reader.
#include "support/wire.h"

#include <QJsonArray>
#include <QRegularExpression>

#include <gmock/gmock.h>

using testing::HasSubstr;
using testing::IsEmpty;

namespace
{

QString guest(const QString &name)
{
    return recordingPath("guest/" + name + ".data");
}

QStringList withSymbols(const QStringList &options)
{
    return options + QStringList{"--kallsyms", recordingPath("guest/x61-lock.kallsyms")};
}

std::vector<QStringList> matchesIn(const QString &name, const QString &pattern)
{
    std::vector<QStringList> matches;
    const QRegularExpression expression(pattern, QRegularExpression::MultilineOption);
    for (auto match = expression.globalMatch(readFile(sourcePath("testdata/guest/" + name + ".txt"))); match.hasNext();)
        matches.push_back(match.next().capturedTexts());
    return matches;
}

// As perf prints it, in single precision.
std::string rounded(uint64_t ns)
{
    const char *unit = ns >= 1000000 ? " ms" : " us";
    return QString::number(static_cast<float>(ns) / (ns >= 1000000 ? 1e6F : 1e3F), 'f', 2).toStdString() + unit;
}

using Table = std::map<std::string, std::string>;

Table tableOfPerf(const QString &name, const QString &keyPattern)
{
    Table table;
    for (const QStringList &match : matchesIn(name, R"(^ *(\d+ +\S+ .s +\S+ .s +\S+ .s) +)" + keyPattern + ' '))
        table[match[2].toStdString()] = match[1].simplified().toStdString();
    return table;
}

Table tableOfOurs(const QString &name, const char *flag, const char *key)
{
    Table table;
    for (const auto value : report(guest(name), {flag})["totals"].toArray()) {
        const QJsonObject total = value.toObject();
        const uint64_t count = figure(total, "count");
        if (!figure(total, "unfinished"))
            table[total[key].toVariant().toString().remove("0x").toStdString()] =
                std::to_string(count) + ' ' + rounded(figure(total, "total_ns")) + ' ' +
                rounded(figure(total, "max_ns")) + ' ' + rounded(figure(total, "total_ns") / count);
    }
    return table;
}

QJsonObject rowWith(const QJsonArray &rows, const char *key, const QString &start)
{
    for (const auto row : rows) {
        if (row.toObject().value(key).toVariant().toString().startsWith(start))
            return row.toObject();
    }
    ADD_FAILURE() << "no row with " << start.toStdString();
    return {};
}

class LockFile : public testing::TestWithParam<std::string>
{
protected:
    static QString name() { return QString::fromStdString(GetParam()); }
};

} // namespace

TEST_P(LockFile, EqualsTheIndependentReaderToTheNanosecond)
{
    const std::map<int, std::string> types = {
        {0x1, "spinlock"},    {0x2, "rwsem:R"},     {0x3, "rwlock:R"},    {0x4, "rwsem:W"},
        {0x5, "rwlock:W"},    {0x8, "rt-mutex"},    {0xa, "rwlock-rt:R"}, {0xc, "rwlock-rt:W"},
        {0x12, "pcpu-sem:R"}, {0x14, "pcpu-sem:W"}, {0x21, "mutex"},
    };
    std::map<std::string, std::pair<uint64_t, uint64_t>> expected;
    for (const QStringList &match : matchesIn(name(), R"(^lock begin flags (0x\w+)\S* +waits +(\d+) .*\) +(\d+))")) {
        auto &[count, ns] = expected[types.at(match[1].toInt(nullptr, 0))];
        count += match[2].toULongLong();
        ns += match[3].toULongLong();
    }
    ASSERT_THAT(expected, testing::Not(IsEmpty()));

    const QJsonObject figures = report(guest(name()));
    decltype(expected) ours;
    for (const auto value : figures["rows"].toArray()) {
        const QJsonObject row = value.toObject();
        EXPECT_EQ(figure(row, "spin_ns") + figure(row, "sleep_ns"), figure(row, "total_ns"));
        if (!figure(row, "unfinished"))
            ours[row["name"].toString().toStdString()] = {figure(row, "count"), figure(row, "total_ns")};
    }
    EXPECT_EQ(ours, expected);
    EXPECT_EQ(warningsOf(figures), "");
    EXPECT_EQ(figure(figures["quality"].toObject(), "lock_missing_end"), 0U);
}

TEST_P(LockFile, HotspotGetsTheSpinningAndKeepsItsOwnWaits)
{
    const QJsonObject figures = report(guest(name()));
    const Profile plain(convert(guest(name()), {"--charge", "none"}).events);
    for (const char *fold : {"0", "5ms"}) {
        const Stream stream = convert(guest(name()), {"--fold", fold});
        const Profile profile(stream.events);
        EXPECT_EQ(total(profile.column(lockColumn)), sumOf(figures, "lock", "total_ns"));
        EXPECT_EQ(total(byStack(profile.interruptWaits)), sumOf(figures, "lock", "off_cpu_ns"));
        EXPECT_LE(total(byStack(profile.interruptWaits)), sumOf(figures, "lock", "spin_ns"));
        EXPECT_EQ(profile.schedulerWaits, plain.schedulerWaits);
        for (const auto &[column, costs] : plain.columns) {
            EXPECT_EQ(total(profile.column(column)), total(costs)) << column;
            // Folded, an end shares the stack of its begin.
            EXPECT_TRUE(fold != std::string("0") || profile.column(column) == costs) << column;
        }
        EXPECT_THAT(profile.faults, IsEmpty());
        EXPECT_EQ(profile.gapsInsideWaits, 0U);
        EXPECT_THAT(stream.messages, testing::Not(HasSubstr("Warning")));
    }
}

INSTANTIATE_TEST_SUITE_P(Guest, LockFile,
                         testing::Values("x61-lock", "x61-lock-midwait", "x61-lock-open", "x61-lock-record",
                                         "x61-lock-virtspin", "x612-lock", "x61rt-lock"),
                         [](const auto &test) {
                             return QString::fromStdString(test.param).replace('-', '_').toStdString();
                         });

// Not on PREEMPT_RT, where perf takes a nested wait at the same address for a repeated begin.
TEST(LockFiles, EqualPerfByThreadAndByAddress)
{
    for (const char *name :
         {"x61-lock", "x61-lock-midwait", "x61-lock-open", "x61-lock-record", "x61-lock-virtspin", "x612-lock"}) {
        SCOPED_TRACE(name);
        const Table byThread = tableOfPerf(name, R"((\d{1,7}))");
        ASSERT_THAT(byThread, testing::Not(IsEmpty()));
        EXPECT_EQ(tableOfOurs(name, "-t", "tid"), byThread);
        EXPECT_EQ(tableOfOurs(name, "-l", "address"), tableOfPerf(name, R"((ffff\w{12}))"));
    }
}

TEST(LockFiles, TheKnownWaitIsItsThreadsSleep)
{
    for (const char *name : {"x61-lock", "x61-lock-record", "x61-lock-virtspin", "x612-lock", "x61rt-lock"}) {
        SCOPED_TRACE(name);
        const QStringList truth = matchesIn(name, R"(waiter tid=(\d+) blocked_ns=(\d+))").at(0);
        const QJsonObject figures = report(guest(name), {"--tid", truth[1]});
        const QJsonObject thread = figures["threads"].toArray().at(0).toObject();
        EXPECT_EQ(thread["comm"], "waiter");
        EXPECT_NEAR(static_cast<double>(figure(thread, "lock_sleep_ns")), truth[2].toDouble(), 2e6);
        EXPECT_NEAR(static_cast<double>(sumOf(figures, "lock", "sleep_ns")), truth[2].toDouble(), 2e6);
    }
}

TEST(LockFiles, AnIdleMachineHasNoWaits)
{
    const QJsonObject figures = report(guest("x61-lock-idle"));
    EXPECT_TRUE(figures["rows"].toArray().isEmpty());
    EXPECT_EQ(warningsOf(figures), "");
}

TEST(LockFiles, AnOpenWaitCountsUpToTheEnd)
{
    // perf script --ns --show-switch-events --show-task-events: the waiter's first begin, and the last record
    const QJsonObject row = rowNamed(report(guest("x61-lock-open"), {"--tid", "410"}), "mutex");
    EXPECT_EQ(figure(row, "total_ns"), 54805577400U - 54573758933U);
    EXPECT_EQ(figure(row, "unfinished"), 1U);
}

TEST(LockFiles, AWaitFromBeforeTheStartIsOnlyCounted)
{
    const QJsonObject figures = report(guest("x61-lock-midwait"), {"--tid", "431"});
    EXPECT_TRUE(figures["rows"].toArray().isEmpty());
    EXPECT_EQ(figure(figures["quality"].toObject(), "lock_missing_begin"), 1U);
}

TEST(LockFiles, CallersAndSymbolsAreThoseOfTheWorkload)
{
    // The counts are perf's, by call chain.
    const QJsonArray callers = report(guest("x61-lock"), withSymbols({"--by", "caller"}))["totals"].toArray();
    EXPECT_EQ(figure(rowWith(callers, "caller", "pipe_read+0x"), "count"), 1041U);
    EXPECT_EQ(figure(rowWith(callers, "caller", "pipe_write+0x"), "count"), 904U);
    EXPECT_EQ(figure(rowWith(callers, "caller", "pipe_ioctl+0x"), "total_ns"), 303518538U);

    const QJsonArray locks = report(guest("x61-lock"), withSymbols({"-l"}))["rows"].toArray();
    EXPECT_EQ(rowWith(locks, "address", "0xffffffff82a06080")["symbol"], "tasklist_lock");
    EXPECT_TRUE(rowWith(locks, "address", "0xffff8880049d56c0")["symbol"].isNull());
    EXPECT_THAT(warningsOf(report(guest("x61-lock"), {"--by", "caller"})), HasSubstr("--kallsyms"));
}

TEST(LockFiles, TakePerfsFlags)
{
    const auto count = [](const QStringList &options) {
        return sumOf(report(guest("x61-lock"), withSymbols(options)), "lock", "count");
    };
    EXPECT_EQ(count({"-Y", "rwsem"}), 102U + 71U);
    EXPECT_EQ(count({"-Y", "rwsem:W,spinlock"}), 71U + 4U);
    EXPECT_EQ(count({"-L", "cgroup_threadgroup_rwsem,ffff888004befcc4"}), 9U + 3U);
    EXPECT_EQ(count({"-S", "pipe_write"}), 904U);
    EXPECT_EQ(count({"-t", "-E", "1"}), 1U);
    EXPECT_EQ(count({"-t", "-E", "1", "-k", "contended"}), 969U);

    // perf script -F event,trace,cgroup
    const QJsonArray cgroups = report(guest("x61-lock"), {"--lock-cgroup", "--tid", "147,151,155"})["rows"].toArray();
    EXPECT_EQ(figure(rowWith(cgroups, "cgroup", "/load/grpA"), "count"), 968U);
    EXPECT_EQ(count({"-G", "/load/grpA", "-Y", "mutex"}), 968U);
}
