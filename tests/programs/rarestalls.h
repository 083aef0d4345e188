// Records `planted --rare`, and compares the report's requests with what the clients measured.
#pragma once

#include "programs/livebpf.h"
#include "programs/tools.h"

#include <QJsonArray>
#include <QJsonDocument>

#include <algorithm>
#include <map>

class RareStalls : public LiveBpf
{
protected:
    // The clients list the requests that took longer.
    static constexpr double slowNs = 10e6;
    static constexpr double tolerance = 0.05;

    // The request left the client at some time within sendNs of its start.
    struct Slow {
        double startNs;
        double ns;
        double sendNs;

        double leastNs() const { return (1 - tolerance) * (ns - sendNs); }
        double mostNs() const { return (1 + tolerance) * ns; }
    };

    void SetUp() override
    {
        SKIP_WITHOUT_TOOLS("ip", "nsenter", "pgrep");
        LiveBpf::SetUp();
    }

    // False if it did not run.
    bool plant(const QString &service, const QString &causes, int seconds)
    {
        const Outcome outcome =
            run(QStringList{"env", "--chdir", LIBRARY_DIR, QString("WORKLOADS=") + LIBRARY_DIR,
                            sourcePath("tests/support/in-pid-namespace"), sourcePath("tests/workload/planted"),
                            "--rare", service, causes, QString::number(seconds)} +
                command());
        if (outcome.status == cannotRun)
            [&] { GTEST_SKIP() << outcome.err; }();
        else
            EXPECT_EQ(outcome.status, 0) << outcome.err;
        if (outcome.status != 0)
            return false;
        for (const QByteArray &line : outcome.out.trimmed().split('\n'))
            addTruth(QJsonDocument::fromJson(line).object());
        m_figures = report(path(), {"-E", "0"});
        return true;
    }

    QJsonValue listed(const char *key) const { return m_figures[key]; }
    const std::map<int, uint64_t> &trueCounts() const { return m_counts; }
    const std::vector<Slow> &trueSlow() const { return m_slow; }
    const std::string &trueCulprit() const { return m_culprit; }

    void expectTheClientsCounts() const
    {
        std::map<int, uint64_t> counts;
        for (const QJsonValue port : listed("requests").toArray()) {
            counts[port["port"].toInt()] += figure(port.toObject(), "count");
            EXPECT_EQ(port["method"], "measured");
            EXPECT_EQ(port["lower_bound"], false);
            EXPECT_EQ(port["merged"], false);
        }
        EXPECT_EQ(counts, m_counts);
    }

    void expectTheClientsLengths() const
    {
        expectTheClientsMaximum();
        expectTheClientsSlices();
    }

private:
    void addTruth(const QJsonObject &line)
    {
        if (line.contains("culprit")) {
            m_culprit = line["culprit"].toString().toStdString();
            return;
        }
        m_counts[line["port"].toInt()] += figure(line, "requests");
        for (const QJsonValue slow : line["slow"].toArray())
            m_slow.push_back({slow["start_ns"].toDouble(), slow["ns"].toDouble(), slow["send_ns"].toDouble()});
    }

    void expectTheClientsMaximum() const
    {
        double leastNs = 0;
        double mostNs = slowNs;
        for (const Slow &slow : m_slow) {
            leastNs = std::max(leastNs, slow.leastNs());
            mostNs = std::max(mostNs, slow.mostNs());
        }
        double maxNs = 0;
        for (const QJsonValue port : listed("requests").toArray())
            maxNs = std::max(maxNs, port["max_ns"].toDouble());
        EXPECT_GE(maxNs, leastNs);
        EXPECT_LE(maxNs, mostNs);
    }

    // Their lengths by their starts.
    std::multimap<double, double> requestSlices() const
    {
        const QByteArray trace = mustRun({programPath("hotspot-softirq"), "report", "--format", "trace", path()});
        std::multimap<double, double> slices;
        for (const QJsonValue event : QJsonDocument::fromJson(trace)["traceEvents"].toArray()) {
            if (event["cat"] == "request")
                slices.emplace(listed("start_ns").toDouble() + 1e3 * event["ts"].toDouble(),
                               1e3 * event["dur"].toDouble());
        }
        return slices;
    }

    void expectTheClientsSlices() const
    {
        std::multimap<double, double> slices = requestSlices();
        const auto isSlow = [](const auto &slice) { return slice.second > (1 + tolerance) * slowNs; };
        EXPECT_LE(static_cast<size_t>(std::count_if(slices.begin(), slices.end(), isSlow)), m_slow.size());

        std::vector<std::pair<double, double>> missing;
        for (const Slow &slow : m_slow) {
            // Both have the same clock, and requests on other connections start 500 us apart.
            const double slackNs = 200e3;
            const auto last = slices.upper_bound(slow.startNs + slow.sendNs + slackNs);
            const auto match = std::find_if(slices.lower_bound(slow.startNs - slackNs), last, [&](const auto &slice) {
                return slice.second >= slow.leastNs() && slice.second <= slow.mostNs();
            });
            if (match == last)
                missing.emplace_back(slow.startNs - listed("start_ns").toDouble(), slow.ns);
            else
                slices.erase(match);
        }
        // A thread that is stalled inside a send keeps that one socket locked, and TCP sees its next request late.
        EXPECT_LE(missing.size(), m_slow.size() / 10) << testing::PrintToString(missing);
    }

    std::map<int, uint64_t> m_counts; // by port
    std::vector<Slow> m_slow;
    std::string m_culprit;
    QJsonObject m_figures;
};
