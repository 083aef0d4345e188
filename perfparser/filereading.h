// One reading of a recording from start to end, outside perfparser's main().
#pragma once

#include "perfheader.h"
#include "surveyfile.h"

#include <QFile>

#include <functional>

class PerfUnwind;

// Its functions throw std::runtime_error with the cause.
class FileReading
{
public:
    // Reads the header.
    explicit FileReading(const QString &path);

    const PerfHeader *header() const { return &m_header; }
    // The cut is only described once the records have been read.
    bool isCut() const;
    // `wantsRecords` is asked once the events are known.
    void feed(PerfUnwind *unwind, const survey_options &options, const std::function<bool()> &wantsRecords);

private:
    QFile m_input;
    PerfHeader m_header;
};

// For the C interface: runs the work, and returns false with one line in `error` if it throws.
bool runReading(const std::function<void()> &work, char *error, size_t errorSize);
