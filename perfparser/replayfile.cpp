#include "replayfile.h"

#include "filereading.h"
#include "replayhook.h"
#include "spool.h"

#include <QDir>

namespace
{

// As hotspot asks for.
constexpr int maxFrames = 1024;

class NullDevice final : public QIODevice
{
public:
    NullDevice() { QIODevice::open(QIODevice::WriteOnly); }

private:
    qint64 readData(char * /*data*/, qint64 /*size*/) override { return -1; }
    qint64 writeData(const char * /*data*/, qint64 size) override { return size; }
};

void replay(int descriptor, const survey_options &options, offcpu_ledger *ledger)
{
    const Spool spool(descriptor);
    FileReading reading(spool.path());

    const QString sysroot = options.sysroot ? QFile::decodeName(options.sysroot) : QDir::rootPath();
    ReplayHook hook(options, ledger);
    NullDevice output;
    PerfUnwind unwind(&output, sysroot, sysroot + PerfUnwind::defaultDebugInfoPath());
    unwind.setKallsymsPath(options.kallsyms ? QFile::decodeName(options.kallsyms)
                                            : sysroot + PerfUnwind::defaultKallsymsPath());
    unwind.setIgnoreKallsymsBuildId(options.kallsyms);
    unwind.setMaxUnwindFrames(maxFrames);
    hook.attach(&unwind);
    reading.feed(&unwind, options, [] { return true; });
}

} // namespace

bool replay_file(int descriptor, const survey_options *options, offcpu_ledger *ledger, char *error, size_t error_size)
{
    return runReading([&] { replay(descriptor, *options, ledger); }, error, error_size);
}
