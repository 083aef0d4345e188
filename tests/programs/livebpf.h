// Records with BPF on this machine, or skips the test with the reason.
#pragma once

#include "support/live.h"
#include "support/record.h"

#include <gmock/gmock.h>

#include <QFile>

class LiveBpf : public testing::Test
{
protected:
    void SetUp() override
    {
        SKIP_WITHOUT_BPF();
        QFile::remove(path());
    }

    static QString path() { return scratchPath("bpf.data"); }

    // Kept dumps can hold the environment, so there is none.
    static QStringList command()
    {
        return {"env", "-i",  "PATH=/usr/bin:/bin", programPath("hotspot-softirq"), "record", "--backend", "bpf", "-N",
                "-o",  path()};
    }

    static Outcome record(const QStringList &arguments) { return run(command() + arguments); }

    // In the script, "$@" is the recorder.
    static Outcome script(const QString &text)
    {
        return shell("FILE='" + path() +
                         "' CONTEND='" CONTEND "' TIMED='" TIMED "' TRAFFIC='" TRAFFIC "' RELAY='" WORKLOAD "'\n"
                         "started() { until [[ -s $FILE ]]; do sleep 0.02; done; sleep 0.02; }\n" +
                         text,
                     command());
    }

    // Others' packets can land on our threads, but are not their own.
    static void expectCount(double sent)
    {
        const QJsonObject row = rowNamed(report(path()), "NET_RX");
        EXPECT_EQ(row["method"], "measured");
        EXPECT_FALSE(row["lower_bound"].toBool());
        EXPECT_NEAR(figure(row, "count"), sent, 0.001 * sent + 50);
    }

    static std::string perfScript(const QStringList &options)
    {
        const Outcome outcome = run(QStringList{testedPerf(), "script", "-i", path()} + options);
        EXPECT_EQ(outcome.status, 0) << outcome.err;
        return outcome.out.toStdString();
    }
};
