// All that perfparser's main() knows of off-CPU charging.
#pragma once

#include <QString>

#include <memory>

class PerfUnwind;
class QCommandLineParser;

class PerfOffCpu
{
public:
    // Adds our options. Must outlive the PerfUnwind that it is attached to.
    explicit PerfOffCpu(QCommandLineParser *parser);
    ~PerfOffCpu();
    Q_DISABLE_COPY_MOVE(PerfOffCpu)

    // Sends the time as context switches too, which hotspot adds to its off-CPU time.
    void showAsWaits();

    // Names the cause and returns false if a value is invalid.
    bool readOptions();

    // Gives `unwind` the names in the file, or in standard input if `path` is empty. Unless nothing is charged, it then
    // runs the first pass and hooks the second into `unwind`. Returns the path from which to read the input again,
    // which is empty if no copy could be made. The second pass reports any other failure.
    QString attach(PerfUnwind *unwind, const QString &path);

private:
    struct State;
    std::unique_ptr<State> m_state;
};
