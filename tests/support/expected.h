// Figures that other readers took from the recordings in testdata/.
#pragma once

#include <QString>

#include <map>
#include <string>

struct Figures {
    uint64_t count = 0;
    uint64_t grossNs = 0;
    uint64_t netNs = 0;
    uint64_t maxNs = 0;
    uint64_t offCpuNs = 0;
};

struct Expected {
    // `sidecar` is relative to testdata/.
    explicit Expected(const QString &sidecar);

    std::map<std::string, Figures> independent; // counts, gross and net times
    std::map<std::string, Figures> perfScript;  // all but gross times
    std::map<std::string, Figures> hardirqs;    // counts and gross times
    uint64_t hardirqCount = 0;
    uint64_t waitsNs = 0;
    int tid = 0;

    uint64_t offCpuNs() const;
};
