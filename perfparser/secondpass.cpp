#include "passes.h"

#include "filereading.h"
#include "secondpasshook.h"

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

void secondPass(int descriptor, const pass_options &options, offcpu_ledger *ledger)
{
    FileReading reading(descriptor);

    const QString sysroot = options.sysroot ? QFile::decodeName(options.sysroot) : QDir::rootPath();
    SecondPassHook hook(options, ledger);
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

bool read_second_pass(int descriptor, const pass_options *options, offcpu_ledger *ledger, failure *failure)
{
    return runReading([&] { secondPass(descriptor, *options, ledger); }, failure);
}
