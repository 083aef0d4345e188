#include "support/live.h"

#include <QStandardPaths>
#include <QSysInfo>
#include <QVersionNumber>

#include <cstring>
#include <linux/bpf.h>
#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace
{

double stolenSeconds()
{
    const int stealColumn = 8;
    return readFile("/proc/stat").simplified().split(' ').value(stealColumn).toDouble() /
           static_cast<double>(sysconf(_SC_CLK_TCK));
}

std::string whyNotOpened(const std::string &what, long descriptor)
{
    if (descriptor < 0)
        return what + ": " + std::strerror(errno);
    close(static_cast<int>(descriptor));
    return "";
}

std::string whyNoProgramLoads()
{
    const std::array<bpf_insn, 2> returnZero{
        {{BPF_ALU64 | BPF_MOV | BPF_K, 0, 0, 0, 0}, {BPF_JMP | BPF_EXIT, 0, 0, 0, 0}}};
    bpf_attr program;
    std::memset(&program, 0, sizeof(program));
    program.prog_type = BPF_PROG_TYPE_RAW_TRACEPOINT;
    program.insn_cnt = returnZero.size();
    program.insns = reinterpret_cast<uintptr_t>(returnZero.data());
    program.license = reinterpret_cast<uintptr_t>("GPL");
    return whyNotOpened("an empty BPF program", syscall(SYS_bpf, BPF_PROG_LOAD, &program, sizeof(program)));
}

std::string whyNoEventOpens()
{
    perf_event_attr event{};
    event.size = sizeof(event);
    event.type = PERF_TYPE_SOFTWARE;
    event.config = PERF_COUNT_SW_DUMMY;
    return whyNotOpened("a perf event of a CPU", syscall(SYS_perf_event_open, &event, -1, sched_getcpu(), -1, 0));
}

} // namespace

StolenTime::StolenTime() : m_stolenSeconds(stolenSeconds()), m_start(std::chrono::steady_clock::now()) {}

double StolenTime::share() const
{
    return (stolenSeconds() - m_stolenSeconds) /
           std::chrono::duration<double>(std::chrono::steady_clock::now() - m_start).count();
}

// Stack dumps hold the environment, so there is none.
Outcome perfRecord(const QString &path, const QString &options, const QStringList &command)
{
    const QString perf = QStandardPaths::findExecutable("perf");
    if (perf.isEmpty())
        return {127, {}, "perf is not installed"};
    return run(QStringList{"env", "-i", perf, "record", "--no-buildid-cache", "--no-bpf-event", "-o", path} +
               options.split(' ') + QStringList{"--"} + command);
}

std::string whyNoTracing()
{
    const Outcome outcome = perfRecord(scratchPath("probe.data"), "-m 64M -e irq:softirq_entry:k", {"/bin/true"});
    return outcome.status == 0 ? "" : outcome.err.substr(0, 300);
}

std::string whyNoBpf()
{
    if (!HAS_BPF)
        return "this build has no collector";
    if (QVersionNumber::fromString(QSysInfo::kernelVersion()) < QVersionNumber(5, 15) ||
        access("/sys/kernel/btf/vmlinux", R_OK))
        return "the kernel is too old, or has no BTF";
    if (run({"grep", "-qs", R"(\[confidentiality)", "/sys/kernel/security/lockdown"}).status == 0)
        return "the kernel is locked down";
    const std::string reason = whyNoProgramLoads();
    return reason.empty() ? whyNoEventOpens() : reason;
}

bool isReasonToSkip(const std::string &reason)
{
    EXPECT_TRUE(reason.empty() || !qEnvironmentVariableIsSet("TRACING_IS_REQUIRED")) << reason;
    return !reason.empty();
}

LiveRecording recordWorkload(const QString &perfOptions, const QString &workloadArguments)
{
    LiveRecording recording{scratchPath("live.data"), {}};
    const Outcome outcome =
        perfRecord(recording.path, "-m 64M " + perfOptions, QStringList{WORKLOAD} + workloadArguments.split(' '));
    EXPECT_EQ(outcome.status, 0) << outcome.err;

    for (const QByteArray &line : outcome.out.split('\n')) {
        QList<QByteArray> frames = line.split(' ').mid(1);
        std::reverse(frames.begin(), frames.end());
        if (!frames.isEmpty())
            recording.stacks[frames.last().toStdString()] = frames.join(';').toStdString();
    }
    return recording;
}
