// Names in UTF-8, in every format. Widths come from glibc's wcwidth().
#include "programs/livebpf.h"
#include "programs/tools.h"
#include "support/wire.h"

#include <QJsonArray>

#include <clocale>
#include <cwchar>

using testing::HasSubstr;

namespace
{

// Wide, with a combining accent, an emoji, and with marks that take a column
const QStringList names{"工作线程", "cafe\u0301", "go\U0001F680", "हिंदी"};

QString traceOf(const QStringList &threads, const QString &handler = "网卡")
{
    QString text;
    for (int i = 0; i < threads.size(); ++i) {
        for (const auto &[us, event] :
             {std::pair<int, QString>{10, "irq_handler_entry: irq=9 name=" + handler},
              {20, "irq_handler_exit: irq=9 ret=handled"},
              {30, "softirq_entry: vec=3"},
              {50, "softirq_exit: vec=3"},
              {90, QString("sched_switch: prev_comm=%1 prev_pid=%2 prev_prio=120 prev_state=S ==> "
                           "next_comm=%3 next_pid=%4 next_prio=120")
                       .arg(threads[i])
                       .arg(i + 1)
                       .arg(threads.value(i + 1, "last"))
                       .arg(i + 2)}})
            text += QString("%1-%2 [000] d.... 1.000%3%4: %5\n").arg(threads[i]).arg(i + 1).arg(i).arg(us).arg(event);
    }
    return writeFile("names.ftrace", text.toUtf8());
}

// In the C locale, which must make no difference
QString printed(const QStringList &arguments)
{
    const Outcome outcome = run(QStringList{programPath("hotspot-softirq"), "report"} + arguments, {{"LC_ALL=C"}, {}});
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    EXPECT_EQ(QString(outcome.out).toUtf8(), outcome.out) << "a character is broken";
    return outcome.out;
}

int columnsOf(const QString &text)
{
    static const locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
    const locale_t previous = uselocale(utf8);
    const int columns = wcswidth(text.toStdWString().c_str(), SIZE_MAX);
    uselocale(previous);
    return columns;
}

using LiveUtf8 = LiveBpf;

} // namespace

TEST(Utf8Names, AreAsTheyAreInEveryFormat)
{
    const QString trace = traceOf(names);
    for (const char *format : {"table", "json", "csv", "folded", "html", "trace"}) {
        const QString text = printed({trace, "--by", "thread", "--format", format});
        for (const QString &name : names + QStringList{"网卡"})
            EXPECT_TRUE(text.contains(name)) << name.toStdString() << " in " << format;
    }
}

TEST(Utf8Names, TablesLayThemOutAsAsciiOfTheSameWidth)
{
    const auto tablesOf = [](const QString &name) {
        return printed({traceOf({"A", name, "B long one"}, name), "--by", "thread", "--histogram"});
    };
    for (const QString &name : names) {
        const QString ascii(columnsOf(name), 'q');
        EXPECT_EQ(tablesOf(name).replace(name, ascii).toStdString(), tablesOf(ascii).toStdString());
    }
}

TEST(Utf8Names, NoCutFallsInsideACharacter)
{
    for (const QString start : {"", "a", "ab"}) {
        const QString trace = traceOf({"工作线程"}, start + QString("网").repeated(30));
        for (const char *format : {"json", "html", "trace"})
            printed({trace, "--by", "thread", "--format", format});
        for (const QString &line : printed({trace, "--by", "thread", "--histogram"}).split('\n'))
            EXPECT_LE(columnsOf(line), 100) << line.toStdString();
    }
}

// The names are swapped for others, so a filter must pass the waits that it passed before.
TEST(Utf8Names, FiltersTakeThemAsTheyAreAndAsTheyAreSpelled)
{
    const auto waits = [](const QString &recording, const QStringList &options) {
        return sumOf(report(recording, options), "lock", "count");
    };
    const QString locks = recordingPath("guest/x61-lock.data");
    const QString symbols = recordingPath("guest/x61-lock.kallsyms");
    const QString renamed =
        writeFile("kallsyms", readFile(symbols).replace("tasklist_lock", "锁\\").replace("pipe_read", "读_read"));
    for (const auto &[option, before, after] : {std::tuple{"-L", "tasklist_lock", "锁\\"},
                                                {"-L", "tasklist_lock", R"(锁\x5c)"},
                                                {"-S", "pipe_read", "读"},
                                                {"-S", "pipe_read", R"(\xe8\xaf\xbb)"}}) {
        const uint64_t expected = waits(locks, {"--kallsyms", symbols, option, before});
        EXPECT_GT(expected, 0U);
        EXPECT_EQ(waits(locks, {"--kallsyms", renamed, option, after}), expected) << after;
    }
    const QString cgroups = recordingPath("guest/x612-lock.data");
    const uint64_t expected = waits(cgroups, {"-G", "/load/grpA"});
    EXPECT_GT(expected, 0U);
    EXPECT_EQ(waits(writeFile("cgroups.data", readFile(cgroups).replace("/load/grpA", "/负载/é")), {"-G", "/负载/é"}),
              expected);
}

TEST(Utf8Names, AFullWidthSignStartsNoFormula)
{
    EXPECT_TRUE(printed({traceOf({"＝1+1"}), "--by", "thread", "--format", "csv"}).contains(",'＝1+1,"));
}

TEST(Utf8Names, AnErrorLineHasThemAsTheyAreAndNoOverride)
{
    const Outcome outcome = run({programPath("hotspot-softirq"), "report", "记录" + QString(QChar(0x202e))});
    EXPECT_THAT(outcome.err, HasSubstr(R"(: 记录\xe2\x80\xae: )"));
    const Outcome parsed = run({programPath("hotspot-perfparser"), "--input", sourcePath("testdata/demo/relay.data"),
                                "--kallsyms", "记录" + QString(QChar(0x202e))});
    EXPECT_THAT(parsed.err, HasSubstr(R"(记录\xe2\x80\xae)"));
}

TEST_F(LiveUtf8, AThreadThatTheKernelCutAndItsFunctionKeepTheirNames)
{
    SKIP_WITHOUT_TOOLS("gcc");
    const QString workload = compile("gcc -O1 -g", sourcePath("tests/workload/names.c"), "服务");
    ASSERT_EQ(record({"--", workload, "100"}).status, 0);
    EXPECT_EQ(report(path()).value("threads")[0]["comm"], R"(a工作线程\xe6\xb1)");
    EXPECT_THAT(printed({path(), "--format", "folded", "--wall"}).toStdString(), HasSubstr(";main;größe;"));
    EXPECT_GT(under(byStack(Profile(convert(path()).events).schedulerWaits), "main;größe"), 0U);

    QFile::remove(workload);
    EXPECT_THAT(run({programPath("hotspot-softirq"), "pack", path(), "-o", "/dev/null"}).err,
                HasSubstr("/服务: the binary"));
}

TEST_F(LiveUtf8, TopAlignsThemOnATerminalWithoutALocale)
{
    SKIP_WITHOUT_TOOLS("gcc", "tmux");
    const QString workload = compile("gcc -O1", sourcePath("tests/workload/names.c"), "names");
    const Outcome outcome = shell(R"(t() { tmux -u -S "$2.tmux" -f /dev/null "${@:3}"; }
"$2" 60000 & load=$!
LC_ALL=C.UTF-8 t "$@" new-session -d -x 80 -y 24 "env -i TERM=screen $1 top -d 0.1 -p $load"
for ((i = 0; i < 100; i++)); do t "$@" capture-pane -p >"$2.screen"; grep -q '^q quit' "$2.screen" && grep -q ^Thread "$2.screen" && break; sleep 0.1; done
cat "$2.screen"; t "$@" kill-server; kill $load)",
                                  {programPath("hotspot-softirq"), workload});
    const QStringList lines = QString(outcome.out).split('\n');
    EXPECT_THAT(lines.value(2).toStdString(), testing::StartsWith(R"(a工作线程\xe6\xb1 )")) << outcome.err;
    EXPECT_EQ(columnsOf(lines.value(2)), lines.value(1).size()) << outcome.out.toStdString();
}
