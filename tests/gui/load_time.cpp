// For scripts/bench: how long hotspot takes to show a recording, and its peak memory, with each parser.
#include "gui/window.h"
#include "support/live.h"

#include <algorithm>
#include <cstdio>

namespace
{

struct Load {
    qint64 ms;
    qint64 megabytes;
};

Load load(const QString &recording, const QStringList &variables)
{
    const Window window({qEnvironmentVariable("HOTSPOT", "hotspot"), recording}, variables);
    return {window.loadTimeMs(), window.peakMegabytes()};
}

Load median(std::vector<Load> loads)
{
    std::sort(loads.begin(), loads.end(), [](const Load &left, const Load &right) { return left.ms < right.ms; });
    return loads[loads.size() / 2];
}

void compare(const char *title, const QString &recording)
{
    std::vector<Load> stockLoads;
    std::vector<Load> ourLoads;
    const int runs = qEnvironmentVariableIsSet("RUNS") ? qEnvironmentVariableIntValue("RUNS") : 3;
    // A hotspot that is started through a loader cannot start its own parser.
    const QString stockParser = qEnvironmentVariable("STOCK_PERFPARSER");
    do {
        stockLoads.push_back(
            load(recording, stockParser.isEmpty() ? QStringList() : QStringList{"HOTSPOT_PERFPARSER=" + stockParser}));
        ourLoads.push_back(load(recording, {"HOTSPOT_PERFPARSER=" + programPath("hotspot-perfparser")}));
    } while (static_cast<int>(ourLoads.size()) < runs);

    const Load stock = median(stockLoads);
    const Load ours = median(ourLoads);
    std::printf("%s: ours %lld ms and %lld MB, stock parser %lld ms and %lld MB; %.2f times as fast\n", title, ours.ms,
                ours.megabytes, stock.ms, stock.megabytes,
                static_cast<double>(stock.ms) / static_cast<double>(ours.ms));
}

} // namespace

int main()
{
    if (const std::string reason = whyNoTracing(); !reason.empty()) {
        std::fprintf(stderr, "tracing is not permitted: %s\n", reason.c_str());
        return 1;
    }
    const QString softirqs = "-g -e irq:softirq_entry -e irq:softirq_exit";
    compare("200,000 waits without sched_switch", recordWorkload("--switch-events " + softirqs, "switch 100000").path);

    const QString busy = scratchPath("busy.data");
    if (perfRecord(busy, "-m 16M " + softirqs, {SERVICE_WORKLOAD, "1", "500000"}).status != 0)
        return 1;
    compare("1 million softirq events", busy);
}
