// Recordings of tests/workload/traffic.c, and what it says about itself.
#pragma once

#include "support/live.h"

struct Traffic {
    Traffic(QString recording, const QByteArray &output);

    QString path;
    double requests = 0;
    double cpuNs = 0;

    // A request and its answer each raise NET_RX once.
    double softirqs() const { return 2 * requests; }
    double softirqShare(const QJsonObject &figures) const;
};

Traffic recordTraffic(const QString &perfOptions, const QString &arguments);

// By perf script.
double clockSamplesInSoftirqs(const QString &recording);
// Of the samples in a run of its own, which records only the clock.
double referenceShare(const QString &arguments);

// Of NET_RX.
std::string methodOf(const QJsonObject &figures);
void expectThreeToOneInHotspot(const Traffic &traffic, const QJsonObject &figures);
