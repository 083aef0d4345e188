// hotspot with patches/kdab, under a virtual display.
#include "gui/window.h"
#include "support/expected.h"
#include "support/live.h"

#include <gmock/gmock.h>

#include <unistd.h>

using testing::HasSubstr;
using testing::Not;

namespace
{

const QString hotspot = WORK_DIR "/build/bin/hotspot";

QStringList opening(const QString &demoFile)
{
    return {hotspot, "--sysroot", sourcePath("testdata/demo"), sourcePath("testdata/demo/" + demoFile)};
}

// hotspot cuts a time off at a thousandth of its unit.
uint64_t asShown(uint64_t ns)
{
    const uint64_t step = ns >= 1000000000 ? 1000000 : ns >= 1000000 ? 1000 : 1;
    return ns / step * step;
}

void expectTotalsOfReport(Window *window, const QString &recording)
{
    const uint64_t softirqNs = sumOf(report(recording), "softirq", "total_ns");
    EXPECT_GT(softirqNs, 0U);
    EXPECT_EQ(window->summaryNs("softirq time (ns)"), asShown(softirqNs));
}

} // namespace

TEST(KdabGui, ShowsThePerfTotalsAsTimes)
{
    Window window(opening("relay.data"));
    expectTotalsOfReport(&window, sourcePath("testdata/demo/relay.data"));
    const Expected expected("demo/relay.txt");
    EXPECT_EQ(window.summaryOffCpuNs(), asShown(expected.waitsNs + expected.offCpuNs()));
    Window::saveScreenshot("kdab-perf");
    window.showFlameGraph("softirq time (ns)");
    Window::saveScreenshot("kdab-timeline");
}

TEST(KdabGui, ShowsTheBpfTotalsAsTimesAndNotesAsNotes)
{
    Window window(opening("bpf.data"));
    expectTotalsOfReport(&window, sourcePath("testdata/demo/bpf.data"));
    EXPECT_THAT(window.notes().toStdString(), HasSubstr("Do not add the two"));
    EXPECT_THAT(window.parserErrors().toStdString(), Not(HasSubstr("Note")));
    Window::saveScreenshot("kdab-bpf");
}

TEST(KdabGui, WorksWithTheStockParserAndWithOurs)
{
    const Expected expected("demo/relay.txt");
    Window stock(opening("relay.data"), {"HOTSPOT_PERFPARSER=" WORK_DIR "/stock-perfparser"});
    EXPECT_EQ(stock.summaryOffCpuNs(), asShown(expected.waitsNs));
    EXPECT_EQ(stock.notes().toStdString(), "");

    Window ours(opening("relay.data"), {"HOTSPOT_PERFPARSER=" + programPath("hotspot-perfparser")});
    expectTotalsOfReport(&ours, sourcePath("testdata/demo/relay.data"));
}

TEST(KdabGui, RecordsThroughTheCheckbox)
{
    SKIP_WITHOUT_TRACING();
    SKIP_FOR(geteuid() == 0 ? "" : "hotspot would have to elevate its privileges");

    const QString folder = scratchPath("");
    // Stack dumps hold the environment, and hotspot records into its working folder.
    writeFile("perf", "#!/bin/sh\nexec env -i PATH=/usr/bin:/bin /usr/bin/perf \"$@\"\n", true);
    Window window({"env", "--chdir", folder, "PATH=" + folder + ":/usr/bin:/bin", "HOME=" + folder, hotspot}, {},
                  Window::StartPage);
    window.recordSoftirqs(SERVICE_WORKLOAD, "1 2000");
    expectTotalsOfReport(&window, scratchPath("perf.data"));
    Window::saveScreenshot("kdab-recorded");

    const QString events = run({"perf", "evlist", "-v", "-i", scratchPath("perf.data")}).out;
    const auto hasStack = [&](const char *event) {
        return events.split('\n').filter(event).value(0).contains("STACK_USER");
    };
    EXPECT_FALSE(hasStack("irq:softirq_entry"));
    EXPECT_TRUE(hasStack("irq:softirq_exit"));
}
