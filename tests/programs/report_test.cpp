// The report: its groupings, its formats and its input.
#include "programs/tools.h"
#include "support/expected.h"
#include "support/programs.h"

#include <QFile>
#include <QJsonArray>
#include <QJsonDocument>
#include <QRegularExpression>

#include <gmock/gmock.h>

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

namespace
{

Outcome runReport(const QStringList &arguments, const Invocation &invocation = {})
{
    return run(QStringList{programPath("hotspot-softirq"), "report"} + arguments, invocation);
}

std::string printed(const QStringList &arguments, const QByteArray &input = {})
{
    const Outcome outcome = runReport(arguments, {{}, input});
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    return outcome.out.toStdString();
}

QString guest(const QString &name)
{
    return recordingPath("guest/" + name + ".data");
}

const QString twinText = recordingPath("guest/x61-twin.ftrace");
const QString demo = sourcePath("testdata/demo/relay.data");
const QStringList demoSymbols{"--sysroot", sourcePath("testdata/demo"), "--kallsyms",
                              sourcePath("testdata/demo/proc/kallsyms")};

// By the value of one key.
std::map<std::string, uint64_t> sums(const QJsonObject &figures, const char *key, const char *summed)
{
    std::map<std::string, uint64_t> result;
    for (const auto value : figures["rows"].toArray()) {
        const QJsonObject row = value.toObject();
        result[row[key].toVariant().toString().toStdString()] += figure(row, summed);
    }
    return result;
}

uint64_t sumOfFolded(const std::string &folded, const QString &part)
{
    uint64_t sum = 0;
    for (const QString &line : QString::fromStdString(folded).split('\n'))
        sum += line.contains(part) ? line.section(' ', -1).toULongLong() : 0;
    return sum;
}

QByteArray traceOfThread(const QByteArray &name)
{
    return name + "-7 [000] ..s. 1.000000: softirq_entry: vec=3\n" + name +
           "-7 [000] ..s. 1.000005: softirq_exit: vec=3\n";
}

} // namespace

TEST(Report, OpensWithTheFindingsTheThreadsAndThenTheNames)
{
    const std::string table = printed({guest("x61-all"), "--full"});
    EXPECT_THAT(
        table,
        ContainsRegex("^Recorded [^\n]*\n[^\n]*\n\nFindings\n1. diskio [^\n]*(\n  [^\n]*)*\n\nThe busiest threads"));
    // x61-all.txt: 319 in 344950371 ns, so 1081349 ns each
    EXPECT_THAT(table,
                ContainsRegex("Softirqs .measured.\n.*\nNET_RX +319 +344.95 ms +1.08 ms +317.87 ms .* 15.34 ms"));
    EXPECT_THAT(table, ContainsRegex("virtio3 +60 .*\n  unhandled +60 "));
}

TEST(Report, EveryTableFitsAndItsSharesAddUp)
{
    const QString longNames = writeFile(
        "long.ftrace", traceOfThread(QByteArray(63, '\x1b')) +
                           "a-8 [000] d.h. 9999999.000000: irq_handler_entry: irq=1 name=" + QByteArray(200, '\xff') +
                           "\na-8 [000] d.h. 9999999.500000: irq_handler_exit: irq=1 ret=unhandled\n");
    for (const QString &file :
         {guest("x61-twin"), guest("x61rt-lock"), guest("x61-F1000"), guest("x61-lost"), longNames}) {
        for (const char *key : {"name", "thread", "cpu", "caller", "handler", "address", "cgroup"}) {
            const QString table = QString::fromStdString(printed({file, "--by", key, "--histogram"}));
            EXPECT_FALSE(table.contains('\x1b'));
            for (const QString &line : table.split('\n'))
                EXPECT_LE(line.size(), 100) << line.toStdString();
            for (const QString &line : table.section("The busiest threads", 1).section("\n\n", 0, 0).split('\n')) {
                int thousandths = 0;
                for (auto share = QRegularExpression(R"([ =](\d+)\.(\d)%(?= |$))").globalMatch(line);
                     share.hasNext();) {
                    const auto match = share.next();
                    thousandths += (match.captured(1) + match.captured(2)).toInt();
                }
                EXPECT_TRUE(!thousandths || thousandths == 1000 || line.startsWith("  ")) << line.toStdString();
            }
        }
    }
}

TEST(Report, HasColourOnlyOnATerminal)
{
    const QString command = programPath("hotspot-softirq") + " report " + guest("x61ic-proc-fp");
    const QStringList onTerminal{"script", "--quiet", "--return", "--command", command, "/dev/null"};
    EXPECT_TRUE(run(onTerminal, {{"NO_COLOR="}, {}}).out.contains("\x1b[31mS"));
    const QByteArray plain = run(onTerminal, {{"NO_COLOR=1"}, {}}).out;
    EXPECT_TRUE(plain.contains("NET_RX") && !plain.contains("\x1b[31m"));
}

TEST(Report, HasTheDocumentedJsonKeys)
{
    const QJsonObject figures = report(guest("x61-twin"), {"--histogram"});
    EXPECT_EQ(figures.keys().join(' ').toStdString(),
              "blame counts_requests disturbed end_ns findings handlers incidents latencies "
              "lock_failures locks machine notes owners pools quality "
              "recording requests rows schema slowest source start_ns threads totals upstreams waits warnings");
    QStringList keys = figures.keys() + figures["quality"].toObject().keys() + figures["recording"].toObject().keys();
    for (const char *list : {"rows", "threads", "pools", "waits", "latencies", "slowest"})
        keys += figures[list].toArray().at(0).toObject().keys();
    keys += report(guest("x61-all")).value("findings")[0].toObject().keys();
    const QString bpf = sourcePath("testdata/demo/bpf.data");
    keys += report(bpf)["machine"].toObject().keys() + report(bpf).value("handlers")[0].toObject().keys();
    const QByteArray manual = readFile(sourcePath("docs/commands.md")) + readFile(sourcePath("docs/accounting.md"));
    for (const QString &key : qAsConst(keys))
        EXPECT_TRUE(manual.contains('`' + key.toUtf8() + '`')) << key.toStdString();

    const QJsonObject row = rowNamed(report(guest("x61-all")), "NET_RX");
    EXPECT_EQ(figure(row, "avg_ns"), 1081349U);
    EXPECT_EQ(figure(row, "error_ns"), 0U);
}

TEST(Report, HardirqsEqualTheIndependentReaderToTheNanosecond)
{
    // Its lines are by interrupt number, and gross: on arm64, each IPI lies inside a handler.
    for (const char *name : {"a61-all", "x61-all", "x612-all", "x61rt-all", "x72rt-all"}) {
        SCOPED_TRACE(name);
        const QJsonObject figures = report(guest(name));
        uint64_t ns = 0;
        for (const auto &[line, expected] : Expected(QString("guest/%1.txt").arg(name)).hardirqs) {
            ns += line == "ipi" ? 0 : expected.grossNs;
            if (line.rfind("irq_handler:", 0) == 0)
                continue;
            EXPECT_EQ(figure(rowNamed(figures, line), "count"), expected.count);
            EXPECT_EQ(figure(rowNamed(figures, line), "total_ns"), expected.grossNs);
        }
        EXPECT_EQ(sumOf(figures, "hardirq", "total_ns"), ns);
        EXPECT_EQ(sumOf(figures, "hardirq", "unhandled"), QString(name).contains("rt") ? 0U : 60U);
    }
    const auto handlers = sums(report(guest("x61-all")), "name", "total_ns");
    EXPECT_EQ(handlers.at("virtio1") + handlers.at("virtio3"), 5470423U);
    EXPECT_EQ(handlers.at("virtio0-req.0"), 5206738U);
}

TEST(Report, EveryGroupingSharesOutTheSameTotals)
{
    for (const char *name : {"x61-twin", "x72rt-preempt", "x61-c100-group", "x61-F1000"}) {
        const auto byName = sums(report(guest(name)), "name", "total_ns");
        for (const char *key : {"thread", "cpu", "caller", "cgroup"})
            EXPECT_EQ(sums(report(guest(name), {"--by", key}), "name", "total_ns"), byName) << name << ' ' << key;
    }
}

TEST(Report, GuessesNoPercentileFromAThinnedRecording)
{
    const QJsonObject row = rowNamed(report(guest("x61-c100-group"), {"--by", "thread", "--histogram"}), "NET_RX");
    EXPECT_GT(figure(row, "error_ns"), 0U);
    for (const char *key : {"p50_ns", "p99_ns", "max_ns", "histogram"})
        EXPECT_TRUE(row[key].isNull()) << key;

    // Nor does it take a thread without a sample for one without softirqs.
    const QJsonArray threads = report(guest("x61-F1000"))["threads"].toArray();
    ASSERT_FALSE(threads.isEmpty());
    for (const auto thread : threads)
        EXPECT_TRUE(thread.toObject().value("softirq_error_ns") != 0);
}

TEST(Report, ByCpuEqualsPerfKwork)
{
    // perf kwork report, for NET_RX
    const QJsonObject figures = report(guest("x61-twin"), {"--by", "cpu", "--kind", "softirq", "-C", "0,2-3"});
    std::map<uint64_t, uint64_t> counts;
    for (const auto value : figures["rows"].toArray()) {
        if (value.toObject().value("name") == "NET_RX")
            counts[figure(value.toObject(), "cpu")] = figure(value.toObject(), "count");
    }
    EXPECT_EQ(counts, (std::map<uint64_t, uint64_t>{{0, 177}, {2, 122}, {3, 13}}));
}

TEST(Report, AThreadsTimeAgreesWithPerfScript)
{
    const Expected expected("demo/relay.txt");
    const QJsonArray threads = report(demo, demoSymbols)["threads"].toArray();
    ASSERT_EQ(threads.size(), 1);
    const QJsonObject thread = threads.at(0).toObject();
    EXPECT_EQ(figure(thread, "softirq_ns"), expected.offCpuNs());
    // Ours begin at the sched_switch sample, which is a little earlier than the switch record.
    EXPECT_NEAR(static_cast<double>(figure(thread, "other_off_cpu_ns")), static_cast<double>(expected.waitsNs), 5e5);
    EXPECT_EQ(figure(thread, "running_ns") + figure(thread, "softirq_ns") + figure(thread, "other_off_cpu_ns"),
              figure(thread, "wall_ns"));
    // All that the workload sends goes over loopback.
    EXPECT_GE(figure(thread, "softirq_own_ns"), expected.perfScript.at("NET_RX").netNs * 99 / 100);
    EXPECT_TRUE(thread["hardirq_ns"].isNull());
}

TEST(Report, CallersAndFoldedStacksAreTheWorkloads)
{
    // It makes 3000 rounds of three uploads and one heartbeat, which both inline transmit().
    const QJsonObject figures = report(demo, demoSymbols + QStringList{"--by", "caller"});
    std::map<std::string, QJsonObject> rows;
    for (const auto value : figures["rows"].toArray()) {
        if (value.toObject().value("name") == "NET_RX")
            rows[value.toObject().value("caller").toString().toStdString()] = value.toObject();
    }
    EXPECT_EQ(figure(rows["upload"], "count"), 9000U);
    EXPECT_EQ(figure(rows["heartbeat"], "count"), 3000U);

    const std::string folded = printed(demoSymbols + QStringList{demo, "--format", "folded"});
    EXPECT_THAT(folded, ContainsRegex("^relay;[^\n]*main;relay;upload;[^\n]*;\\[softirq\\] NET_RX [0-9]+\n"));
    EXPECT_EQ(sumOfFolded(folded, "[softirq] NET_RX"), Expected("demo/relay.txt").perfScript.at("NET_RX").netNs);
}

TEST(Report, SaysWhatAGroupingOrAFormatLacks)
{
    const auto warnings = [](const QStringList &options) {
        return warningsOf(report(guest("x61ic-proc-nostack"), options));
    };
    EXPECT_THAT(warnings({"--by", "caller"}), HasSubstr("with stacks"));
    EXPECT_THAT(warnings({"--by", "handler"}), HasSubstr("clock samples"));
    EXPECT_THAT(warnings({"--by", "cgroup"}), HasSubstr("--all-cgroups"));
    EXPECT_THAT(warnings({"--by", "address"}), HasSubstr("--locks"));
    EXPECT_THAT(runReport({guest("x61ic-proc-nostack"), "--format", "lkp"}).err, HasSubstr("no hardirq events"));
}

TEST(Report, FoldedStacksHoldWholeLockWaits)
{
    const std::string folded = printed({guest("x61-lock"), "--format", "folded", "--kallsyms",
                                        recordingPath("guest/x61-lock.kallsyms"), "-S", "pipe_ioctl"});
    EXPECT_THAT(folded, ContainsRegex("^waiter;[^\n]*;pipe_ioctl;[^\n]*;\\[lock\\] mutex 303518538\n$"));
}

TEST(Report, HandlersAreThoseOfLoopbackTcp)
{
    const QJsonObject figures =
        report(guest("x61ic-clock-vs-trace"),
               {"--by", "handler", "--kallsyms", recordingPath("guest/x61ic-clock-vs-trace.kallsyms")});
    EXPECT_EQ(rowNamed(figures, "NET_RX")["method"], "estimated");
    // perf script: the clock samples under tcp_v4_rcv that are not in perf's own code, with and without a wake-up
    const auto samples = sums(figures, "handler", "samples");
    EXPECT_EQ(samples.at("tcp_v4_rcv"), 87U);
    EXPECT_EQ(samples.at("waking the peer"), 21U);
    EXPECT_NEAR(static_cast<double>(sums(figures, "name", "total_ns").at("NET_RX")),
                static_cast<double>(Expected("guest/x61ic-clock-vs-trace.txt").perfScript.at("NET_RX").netNs), 10);
}

TEST(Report, FtraceAndPerfAgreeOverTheirCommonSpan)
{
    // The text's first and last lines, widened by its rounding and by the delay between the two tracers.
    const QStringList span{"--time", "81.932700,83.398100"};
    const auto counts = sums(report(twinText, span), "name", "count");
    EXPECT_EQ(counts, sums(report(guest("x61-twin"), span), "name", "count"));
    EXPECT_EQ(counts.at("NET_RX"), 436U); // /proc/softirqs
}

TEST(Report, ReadsTextAsItIsStoredOrPiped)
{
    const std::string expected = printed({twinText, "--full"});
    const QString packed = sourcePath("testdata/guest/x61-twin.ftrace.xz");
    EXPECT_EQ(printed({packed, "--full"}), expected);
    EXPECT_EQ(printed({"-", "--full"}, readFile(packed)), expected);
    EXPECT_EQ(printed({"-", "--full"}, readFile(twinText).replace("\n", "\r\n")), expected);

    EXPECT_THAT(runReport({"/dev/zero"}).err, HasSubstr("not ftrace text"));
    const std::vector<std::pair<QByteArray, const char *>> refusals = {
        {readFile(packed).left(9000), "unpacked"},
        {QByteArray("\xff\xfe#\0", 4), "UTF-16"},
        {"\x17\x08\x44tracing6", "trace-cmd report"},
        {"sh-1 [000] ..s. 123456789: softirq_entry: vec=1\n", "trace_clock"},
        {"Dear reader, this is a letter.\n", "not ftrace text"},
    };
    for (const auto &[input, cause] : refusals) {
        const Outcome outcome = runReport({"-"}, {{}, input});
        EXPECT_EQ(outcome.status, 1);
        EXPECT_THAT(outcome.err, HasSubstr(cause));
        EXPECT_TRUE(outcome.out.isEmpty());
    }
}

TEST(Report, LkpKeepsBothOfTwoNestedEvents)
{
    const QByteArray trace = "a-1 [000] 5.000100: softirq_entry: vec=3 [action=NET_RX]\n"
                             "a-1 [000] 5.000110: irq_handler_entry: irq=9 name=eth0\n"
                             "a-1 [000] 5.000117: irq_handler_exit: irq=9 ret=handled\n"
                             "a-1 [000] 5.000130: softirq_exit: vec=3 [action=NET_RX]\n";
    EXPECT_EQ(printed({"-", "--format", "lkp"}, trace),
              "irq_nr: 1\nsoftirq_nr: 1\nirq_time: 7us\nsoftirq_time: 23us\n");
    const Outcome oneEnd = runReport({"-", "--format", "lkp"}, {{}, trace.left(trace.indexOf('\n'))});
    EXPECT_EQ(oneEnd.status, 1);
    EXPECT_TRUE(oneEnd.out.isEmpty());
}

TEST(Report, AThreadsNameStaysText)
{
    struct Case {
        QByteArray name;
        const char *text;
        const char *field;
    };
    for (const Case &test : {Case{"a\"b,c", "a\"b,c", R"("a""b,c")"}, Case{"\x1b[2Jx", "\\x1b[2Jx", "\\x1b[2Jx"},
                             Case{"=1+1", "=1+1", "'=1+1"}, Case{"@A1,\xff", "@A1,\\xff", "\"'@A1,\\xff\""}}) {
        const QString path = writeFile("name.ftrace", traceOfThread(test.name));
        EXPECT_EQ(rowNamed(report(path, {"-t"}), "NET_RX")["comm"], test.text);
        EXPECT_THAT(printed({path, "-t", "--format", "csv"}),
                    HasSubstr(std::string("\nsoftirq,NET_RX,7,7,") + test.field + ",1,5000,"));
        EXPECT_THAT(printed({path, "-t"}), testing::AllOf(HasSubstr(test.text), Not(HasSubstr("\x1b"))));
    }
    EXPECT_EQ(printed({"-", "--format", "folded"}, traceOfThread("a;b 1")), "a:b 1;[softirq] NET_RX 5000\n");
}

// Ten seconds, each with a NET_RX of that length.
static QString softirqTrace(const QString &name, int us)
{
    QByteArray text;
    for (int i = 1; i <= 10; ++i)
        text +=
            QString::asprintf("a-1 [000] %d.000000: softirq_entry: vec=3\na-1 [000] %d.%06d: softirq_exit: vec=3\n"
                              "a-1 [000] %d.100000: softirq_entry: vec=1\na-1 [000] %d.1%05d: softirq_exit: vec=1\n",
                              i, i, us, i, i, i % 2 ? 10 : 90 + us / 100)
                .toUtf8();
    return writeFile(name, text + "a-1 [000] 11.000000: sys_getpid()\n");
}

TEST(Report, ComparesTwoRecordings)
{
    const QStringList both{"--diff", softirqTrace("before", 200), softirqTrace("after", 100)};
    EXPECT_THAT(printed(both), ContainsRegex("NET_RX +200.00 us +100.00 us +-50.0% +200.00 us +100.00 us +-50.0%\n"
                                             "TIMER +51.00 us +50.50 us +-1.0% ~ +51.00 us +50.50 us +-1.0% ~\n"));
    const QJsonObject row =
        rowNamed(QJsonDocument::fromJson(runReport(both + QStringList{"--format", "json"}).out).object(), "NET_RX");
    EXPECT_EQ(row["ns_per_second_after"], 100000.0);
    EXPECT_EQ(row["ns_per_second_within_error"], false);
    EXPECT_THAT(printed(both + QStringList{"--format", "csv"}),
                HasSubstr("\nsoftirq,NET_RX,200000.0,100000.0,0.0,false,"));
}

TEST(Report, TakesTheSpreadOfSeveralRunsForTheError)
{
    const auto traces = [](const QString &side, const std::vector<int> &lengths) {
        QStringList paths;
        for (const int us : lengths)
            paths << softirqTrace(side + QString::number(us), us);
        return paths.join(',');
    };
    const auto compared = [](const QString &before, const QString &after) {
        return QJsonDocument::fromJson(runReport({"--format", "json", "--diff", before, after}).out).object();
    };
    const QJsonObject noisy = compared(traces("a", {100, 200, 300}), traces("b", {50, 150, 250}));
    const QJsonObject row = rowNamed(noisy, "NET_RX");
    EXPECT_EQ(row["ns_per_second_before"], 200000.0);
    EXPECT_EQ(row["ns_per_second_after"], 150000.0);
    // Each side deviates by 100 us, and Student's t for four degrees is 2.776.
    EXPECT_NEAR(row["ns_per_second_error"].toDouble(), 2.776 * 100000 * std::sqrt(2.0 / 3), 10000);
    EXPECT_EQ(row["ns_per_second_within_error"], true);
    EXPECT_EQ(noisy["runs_before"].toArray().size(), 3);

    const QJsonObject steady = compared(traces("c", {199, 200, 201}), traces("d", {149, 151}));
    EXPECT_EQ(rowNamed(steady, "NET_RX")["ns_per_second_within_error"], false);
    const QString withComma = softirqTrace("one,file", 70);
    EXPECT_EQ(rowNamed(compared(withComma, traces("d", {149})), "NET_RX")["ns_per_second_before"], 70000.0);
    const Outcome twice = runReport({"--diff", traces("c", {199, 199}), withComma});
    EXPECT_EQ(twice.status, 2);
    EXPECT_THAT(twice.err, HasSubstr("twice"));
}

TEST(Report, RefusesBadOptionsInOneLine)
{
    const std::vector<QStringList> cases = {
        {"--time", "5"},
        {"--time", "2,1"},
        {"--time", "1s,2s"},
        {"--time", "2026-02-30T10:00,"},
        {"--time", "2026-12-29T10:01,2026-12-29T10:00"},
        {"--time", "24:00,"},
        {"--time", "10:00+02:00,"},
        {"-C", "3-1"},
        {"--tid", "nginx"},
        {"-E", "-1"},
        {"--slowest", "1001"},
        {"-k", "colour"},
        {"-Y", "futex"},
        {"-S", ""},
        {"--kind", "nmi"},
        {"--diff", "a"},
        {"--diff", "-", "-"},
        {"--diff", "a,,b", "c"},
        {"--diff", QString("a,").repeated(32) + "a", "b"},
        {"--diff", "a", "b", "-t"},
        {"--diff", "a", "b", "--format", "lkp"},
    };
    for (const QStringList &arguments : cases) {
        const Outcome outcome = runReport(arguments);
        EXPECT_EQ(outcome.status, 2) << arguments.join(' ').toStdString();
        EXPECT_EQ(std::count(outcome.err.begin(), outcome.err.end(), '\n'), 1) << outcome.err;
    }
}

TEST(Report, FindsADebugFileWhereItIsToldTo)
{
    SKIP_WITHOUT_TOOLS("objcopy");
    const QString binary = writeFile("stripped/opt/demo/relay", readFile(sourcePath("testdata/demo/opt/demo/relay")));
    const QString debugFile = splitOffDebugFile(binary);
    writeFile("my symbols/relay.debug", readFile(debugFile));
    QFile::remove(debugFile);
    const QStringList options{"--by", "caller", "--sysroot", scratchPath("stripped")};
    EXPECT_NE(rowNamed(report(demo, options), "NET_RX").value("caller"), "upload");
    EXPECT_EQ(
        rowNamed(report(demo, options + QStringList{"--debug", scratchPath("my symbols")}), "NET_RX").value("caller"),
        "upload");
}

TEST(Report, ShowsThatABinaryIsMissing)
{
    EXPECT_THAT(warningsOf(report(demo, {"--by", "caller", "--sysroot", scratchPath("")})),
                HasSubstr("/opt/demo/relay"));
}

TEST(Report, ADifferenceBetweenSomeThreadsIsNoProofOfASaving)
{
    const auto cautionFor = [](const char *before, const char *after) {
        return printed({"--diff", guest(before), guest(after)});
    };
    EXPECT_THAT(cautionFor("x61-proc-dwarf", "x61ic-proc-nostack"), HasSubstr("moved"));
    EXPECT_THAT(cautionFor("x61-all", "x61rt-all"), testing::Not(HasSubstr("moved")));
}
