// ftrace text in its several layouts, and the small traces that other tools get wrong.
#include "core/summary.h"

#include <gmock/gmock.h>

#include <array>
#include <sstream>

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Pair;

namespace
{

// A softirq of 30 us with a handler of 5 us inside it. `columns` comes before the timestamp.
std::string nestedPair(const std::string &columns, const std::string &gap = " ", const std::string &end = "\n")
{
    return columns + " 12.000100: softirq_entry:" + gap + "vec=3 [action=NET_RX]" + end +    //
           columns + " 12.000110: irq_handler_entry:" + gap + "irq=25 name=PCIe PME" + end + //
           columns + " 12.000115: irq_handler_exit:" + gap + "irq=25 ret=handled" + end +    //
           columns + " 12.000130: softirq_exit:" + gap + "vec=3 [action=NET_RX]" + end;
}

} // namespace

TEST(Ftrace, ReadsEveryLayoutAlike)
{
    const std::string plain = nestedPair("     nginx-812     [001] ..s1.   ");
    const std::vector<std::string> texts = {
        "# tracer: nop\n#\n# entries-in-buffer/entries-written: 4/4   #P:2\n" + plain,
        plain.substr(0, plain.size() - 1),
        "\xef\xbb\xbf" + plain,
        nestedPair("nginx-812 [001] ..s1.", " ", "\r\n"),
        nestedPair("nginx-812 [001] ..s1.", "\t", "  \n\n"),
        nestedPair("nginx-812   [001] "),
        nestedPair("nginx-812   [001] d..s1.1"),
        nestedPair("nginx-812     (    811) [001] ..s1"),
        nestedPair("nginx-812     (-------) [001]"),
        "cpus=2\nCPU 0 is empty\n" + nestedPair("nginx-812   [001] ", "        "),
        nestedPair("nginx-812 [001] ..s1.", " ", "\n => __do_softirq\n => do_softirq\n"),
    };
    for (const std::string &text : texts) {
        for (const size_t pieceSize : {1, 7, 4096}) {
            SCOPED_TRACE(text);
            Reading reading;
            reading.pieceSize = pieceSize;
            const Summary statement = Summary::ofText(text, reading);
            EXPECT_THAT(statement.table(), ElementsAre("NET_RX 1 25000", "PCIe PME 1 5000"));
            EXPECT_THAT(statement.quality(), IsEmpty());
            EXPECT_STREQ(statement.budget(812).thread.name, "nginx");
            EXPECT_EQ(statement.figures("NET_RX").max_at, 12000100000U);
        }
    }
}

TEST(Ftrace, KeepsAwkwardTaskNamesWhole)
{
    for (const char *name : {"Web Content", "kworker/u8:1-ev", "a-1 [2] (3)", "(sd-pam)", "#x", "CPU:1 [EVENTS]"}) {
        for (const char *tgid : {"", "(  40)"}) {
            const Summary statement = Summary::ofText(nestedPair(name + std::string("-41 ") + tgid + " [000] ..s."));
            EXPECT_STREQ(statement.budget(41).thread.name, name);
            EXPECT_EQ(statement.budget(41).thread.pid, *tgid ? 40 : 41);
        }
    }
}

TEST(Ftrace, ReadsBothSpellingsOfASwitch)
{
    const std::string start = "<...>-7 [000] ..s. 1.000000: softirq_entry: vec=1\n"
                              "<...>-7 [000] ..s. 1.000001: softirq_exit: vec=1\n"
                              "<...>-7 [000] d... 1.000004: sched_switch: ";
    const std::string end = "\n<...>-9 [000] .... 1.000010: sys_read -> 0x0\n";
    for (const char *fields :
         {"prev_comm=a b prev_pid=7 prev_prio=120 prev_state=S ==> next_comm=c:1 next_pid=9 next_prio=120",
          "a b:7 [120] S ==> c:1:9 [120]"}) {
        const Summary statement = Summary::ofText(std::string(start).append(fields).append(end));
        EXPECT_THAT(usesOf(statement.budget(7)), ElementsAre(3000, 1000, 0, 0, 0, 6000, 0));
        EXPECT_THAT(usesOf(statement.budget(9)), ElementsAre(6000, 0, 0, 0, 0, 4000, 0));
        EXPECT_STREQ(statement.budget(7).thread.name, "a b");
        EXPECT_STREQ(statement.budget(9).thread.name, "c:1");
    }
}

TEST(Ftrace, SaysWhatItCannotRead)
{
    EXPECT_EQ(Summary::ofText("hello [1] world\n").finding(), OFFCPU_FTRACE_NOT_A_TRACE);
    EXPECT_EQ(Summary::ofText("# tracer: nop\n#\n").finding(), OFFCPU_FTRACE_READABLE);
    EXPECT_EQ(Summary::ofText("# tracer: nop\n sh-1  0d.s1  12us : softirq_entry: vec=1\n").finding(),
              OFFCPU_FTRACE_OTHER_LAYOUT);
    EXPECT_EQ(Summary::ofText("sh-1 [000] ..s. 123456789: softirq_entry: vec=1\n").finding(),
              OFFCPU_FTRACE_COUNTS_TICKS);
}

TEST(Ftrace, AnOverwrittenRingGivesLowerBounds)
{
    const Summary statement =
        Summary::ofText("# entries-in-buffer/entries-written: 4/10   #P:2\n" + nestedPair("a-1 [000] ..s."));
    EXPECT_THAT(statement.quality(), ElementsAre(Pair("lost_records", 6)));
    EXPECT_TRUE(statement.figures("NET_RX").is_lower_bound);
    EXPECT_THAT(statement.messages(), HasSubstr("buffer_size_kb"));
}

TEST(Ftrace, AThreadMayRunOnACpuWhoseRingBeginsLater)
{
    const Summary statement = Summary::ofShortTrace(R"(
        # entries-in-buffer/entries-written: 7/10   #P:2
        0 0 5 s softirq_entry: vec=3
        10 0 5 s softirq_exit: vec=3
        30 0 5 . sched_switch: t5:5 [120] S ==> swapper/0:0 [120]
        100 0 0 . sched_switch: swapper/0:0 [120] R ==> t5:5 [120]
        110 1 6 . sys_getpid()
        120 0 5 . sched_switch: t5:5 [120] S ==> swapper/0:0 [120]
        200 1 6 . sys_getpid())");
    EXPECT_THAT(usesOf(statement.budget(5)), ElementsAre(20 + 20, 10, 0, 0, 0, 80, 70));
}

TEST(SmallTrace, IdleTasksInterleavedOnTwoCpus)
{
    Reading reading;
    reading.query.grouping = OFFCPU_BY_CPU;
    const Summary statement = Summary::ofShortTrace(R"(
        100 0 0 s softirq_entry: vec=1
        110 1 0 s softirq_entry: vec=1
        115 1 0 s contention_begin: 0xa0 (flags=SPIN)
        120 0 0 s contention_begin: 0xa0 (flags=SPIN)
        122 1 0 s contention_end: 0xa0 (ret=0)
        129 0 0 s contention_end: 0xa0 (ret=0)
        130 0 0 s softirq_exit: vec=1
        170 1 0 s softirq_exit: vec=1)",
                                                    reading);
    EXPECT_THAT(statement.table(), ElementsAre("1 TIMER 1 60", "0 TIMER 1 30", "0 spinlock 1 9", "1 spinlock 1 7"));
    EXPECT_EQ(statement.figures("1 TIMER").off_cpu_ns, 0U);
    EXPECT_EQ(statement->budget_count, 0U);
}

TEST(SmallTrace, EntryEntryExit)
{
    const Summary statement = Summary::ofShortTrace(R"(
        100 0 5 s softirq_entry: vec=3
        900 0 5 s softirq_entry: vec=3
        910 0 5 s softirq_exit: vec=3)");
    EXPECT_THAT(statement.table(), ElementsAre("NET_RX 1 10"));
    EXPECT_THAT(statement.quality(), ElementsAre(Pair("missing_exit", 1)));
}

TEST(SmallTrace, EntryLostAndAMuchLaterExit)
{
    const std::map<std::string, uint64_t> notices = {
        {"CPU:0 [LOST 17 EVENTS]", 17}, {"CPU:0 [LOST EVENTS]", 1},         {"CPU:0 [17 EVENTS DROPPED]", 17},
        {"CPU:0 [EVENTS DROPPED]", 1},  {"t5-5 [0 softirq_exit: vec=3", 1},
    };
    for (const auto &[notice, count] : notices) {
        const Summary statement = Summary::ofShortTrace("100 0 5 s softirq_entry: vec=3\n"
                                                        "200 1 6 s softirq_entry: vec=1\n"
                                                        "230 1 6 s softirq_exit: vec=1\n" +
                                                        notice + "\n5000000000 0 5 s softirq_exit: vec=3");
        EXPECT_THAT(statement.table(), ElementsAre("TIMER 1 30")) << notice;
        EXPECT_EQ(statement.quality()["lost_inside"], 1U);
        EXPECT_EQ(statement.quality()["lost_records"], count);
        EXPECT_TRUE(statement.figures("NET_RX").is_lower_bound);
    }
}

TEST(SmallTrace, ExitAndEntryAtOneTimestamp)
{
    const Summary statement = Summary::ofShortTrace(R"(
        100 0 5 s softirq_entry: vec=3
        120 0 5 s softirq_exit: vec=3
        120 0 5 s softirq_entry: vec=3
        150 0 5 s softirq_exit: vec=3)");
    EXPECT_THAT(statement.table(), ElementsAre("NET_RX 2 50"));
    EXPECT_THAT(statement.quality(), IsEmpty());
}

TEST(SmallTrace, ARaiseDuringARunBelongsToTheNext)
{
    const Summary statement = Summary::ofShortTrace(R"(
        100 0 5 . softirq_raise: vec=3
        103 0 5 s softirq_entry: vec=3
        110 0 5 s softirq_raise: vec=3
        120 0 5 s softirq_exit: vec=3
        150 0 5 s softirq_entry: vec=3
        151 0 5 s softirq_exit: vec=3)");
    ASSERT_EQ(statement->latency_count, 1U);
    const offcpu_figures &latency = statement->latencies->figures;
    EXPECT_EQ(latency.count, 2U);
    EXPECT_EQ(latency.min_ns, 3U);
    EXPECT_EQ(latency.max_ns, 40U);
    EXPECT_EQ(latency.max_at, traceStart + 110);
}

TEST(SmallTrace, TwoHandlersOnOneLine)
{
    const Summary statement = Summary::ofShortTrace(R"(
        100 0 5 h irq_handler_entry: irq=10 name=usb
        102 0 5 h irq_handler_exit: irq=10 ret=unhandled
        103 0 5 h irq_handler_entry: irq=10 name=eth0
        133 0 5 h irq_handler_exit: irq=10 ret=handled
        200 0 5 h irq_handler_entry: irq=10 name=usb
        209 0 5 h irq_handler_exit: irq=10 ret=handled)");
    EXPECT_THAT(statement.table(), ElementsAre("eth0 1 30", "usb 2 11"));
    EXPECT_EQ(statement.figures("usb").failed, 1U);
    EXPECT_EQ(statement.figures("usb").failed_ns, 2U);
    EXPECT_EQ(statement.figures("eth0").failed, 0U);
}

TEST(SmallTrace, ATimerInterruptHasNoHandlerEvent)
{
    const Summary statement = Summary::ofShortTrace(R"(
        100 0 5 s softirq_entry: vec=3
        110 0 5 H local_timer_entry: vector=236
        135 0 5 H local_timer_exit: vector=236
        140 0 5 s softirq_exit: vec=3)");
    EXPECT_THAT(statement.table(), ElementsAre("NET_RX 1 15", "local_timer 1 25"));
    EXPECT_EQ(statement.figures("local_timer").failed, 0U);
}

TEST(SmallTrace, AnIpiNestsInItsHandler)
{
    const Summary statement = Summary::ofShortTrace(R"(
        100 0 5 h irq_handler_entry: irq=1 name=IPI
        102 0 5 h ipi_entry: (Rescheduling interrupts)
        109 0 5 h ipi_exit: (Rescheduling interrupts)
        110 0 5 h irq_handler_exit: irq=1 ret=handled)");
    EXPECT_THAT(statement.table(), ElementsAre("ipi 1 7", "IPI 1 3"));
}

TEST(SmallTrace, AVectorOutOfRange)
{
    const Summary statement = Summary::ofShortTrace(R"(
        100 0 5 . softirq_raise: vec=4000
        101 0 5 s softirq_entry: vec=10
        110 0 5 s softirq_exit: vec=99999999999999999999999
        120 0 5 s softirq_entry: vec=9
        125 0 5 s softirq_exit: vec=9)");
    EXPECT_THAT(statement.table(), ElementsAre("RCU 1 5"));
    EXPECT_THAT(statement.quality(), ElementsAre(Pair("bad_payload", 2)));
}

TEST(Ftrace, ReadsTheRawFormsOfTheFields)
{
    const std::string columns = "           nginx-812     [001] ..s1. 12.0001";
    const std::vector<std::array<std::string, 5>> forms = {
        {"", "", "vec=0x3 (3)", "irq=0x19 (25)", "ret=0x1 (1)"}, // options/fields
        {"", "", "vec=3", "irq=25", "ret=1"},                    // trace-cmd report -R
        {"mine: ", "", "vec=3 [action=NET_RX]", "irq=25", "ret=handled"},
        {"", "(+10) ", "vec=3 [action=NET_RX]", "irq=25", "ret=handled"},
    };
    for (const auto &[instance, difference, vector, line, result] : forms) {
        std::ostringstream text;
        text << instance << columns << "00: " << difference << "softirq_entry: " << vector << '\n'
             << instance << columns << "10: " << difference << "irq_handler_entry: " << line << " name=eth0\n"
             << instance << columns << "15: " << difference << "irq_handler_exit: " << line << ' ' << result << '\n'
             << instance << columns << "30: " << difference << "softirq_exit: " << vector << '\n';
        SCOPED_TRACE(text.str());
        const Summary summary = Summary::ofText(text.str());
        EXPECT_THAT(summary.table(), ElementsAre("NET_RX 1 25000", "eth0 1 5000"));
        EXPECT_EQ(summary.figures("eth0").failed, 0U);
        EXPECT_STREQ(summary.budget(812).thread.name, "nginx");
    }
}
