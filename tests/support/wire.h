// Reads a stream as strictly as one hotspot release would. Throws at a byte too many or too few.
#pragma once

#include "support/profile.h"
#include "support/programs.h"

#include <set>

enum class Reader {
    Hotspot13,
    Hotspot14,
    Hotspot15,
    Hotspot16
};

struct Stream {
    std::vector<Event> events; // a frame without a name is "?", or its address if it is the kernel's
    std::vector<std::string> columns;
    std::string messages;
    std::string kernelRelease;
    std::string command;
    size_t inlinedSymbols = 0;
    size_t payloads = 0;

    std::map<std::string, std::string> binaries; // "NAME PATH", by function
    std::set<std::string> payloadStrings;
    std::vector<std::string> downloads; // the module of each progress record
    std::vector<double> progress;

    size_t sampleCount() const;
    std::vector<Stack> stacks() const;
};

Stream readStream(const QByteArray &bytes, Reader reader);

// Runs our parser for hotspot 1.6, without this machine's kernel symbols unless the options name them.
Stream convert(const QString &recording, const QStringList &options = {});
