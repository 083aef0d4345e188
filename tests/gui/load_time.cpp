// For scripts/bench: how long hotspot takes to show 200,000 waits without sched_switch, with each parser.
#include "gui/window.h"
#include "support/live.h"

#include <algorithm>
#include <cstdio>

int main()
{
    if (const std::string reason = whyNoTracing(); !reason.empty()) {
        std::fprintf(stderr, "tracing is not permitted: %s\n", reason.c_str());
        return 1;
    }
    const QString recording =
        recordWorkload("-g --switch-events -e irq:softirq_entry -e irq:softirq_exit", "switch 100000").path;
    const QString hotspot = qEnvironmentVariable("HOTSPOT", "hotspot");

    const size_t runs = 5;
    std::vector<qint64> stock;
    std::vector<qint64> ours;
    while (ours.size() < runs) {
        stock.push_back(Window({hotspot, recording}).loadTimeMs());
        ours.push_back(
            Window({hotspot, recording}, {"HOTSPOT_PERFPARSER=" + programPath("hotspot-perfparser")}).loadTimeMs());
    }
    std::sort(stock.begin(), stock.end());
    std::sort(ours.begin(), ours.end());
    std::printf("200,000 waits, from start to summary, median of %zu: stock parser %lld ms, ours %lld ms, ratio %.2f\n",
                runs, stock[runs / 2], ours[runs / 2],
                static_cast<double>(ours[runs / 2]) / static_cast<double>(stock[runs / 2]));
}
