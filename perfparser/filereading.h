// One reading of a recording from start to end, outside perfparser's main().
#pragma once

#include "passes.h"
#include "perfheader.h"

#include <QFile>

#include <functional>

class PerfUnwind;

// Its functions throw std::runtime_error with the cause.
class FileReading
{
public:
    // Reads the header.
    explicit FileReading(int descriptor);

    const PerfHeader *header() const { return &m_header; }
    // The cut is only described once the records have been read.
    bool isCut() const;
    // `wantsRecords` is asked once the events are known.
    void feed(PerfUnwind *unwind, const pass_options &options, const std::function<bool()> &wantsRecords);

private:
    QFile m_input;
    PerfHeader m_header;
};

// A path that opens the descriptor's file anew.
QString pathOfDescriptor(int descriptor);

// Where binaries and the kernel's symbols are looked for
QString sysrootOf(const pass_options &options);
QString debugPathOf(const pass_options &options);
void useKallsyms(PerfUnwind *unwind, const pass_options &options);

// Once the heap has used up a limited address space, the stack cannot grow either, and that would be a crash.
// Throws std::bad_alloc if it is too late already.
void reserveStack();

// Inside runReading(): why functions have no name, or may have a wrong one.
QStringList symbolErrorsOfReading();

// For the C interface: runs the work, and returns false with the cause if it throws.
bool runReading(const std::function<void()> &work, failure *failure);
