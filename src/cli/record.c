#include "cli/command.h"
#include "cli/perfresult.h"
#include "cli/savedline.h"
#include "flight/flight.h"
#include "record/binarycache.h"
#include "record/draft.h"

#include <stdlib.h>
#include <unistd.h>

#define NS_PER_MS 1e6

#define TEXT(number) #number
#define DEFAULT(number) "(default: " TEXT(number) ")"

/* clang-format off */
static const char usage[] =
    "Usage: hotspot-softirq record [OPTION...] [PERF-OPTION...] [-- COMMAND...]\n"
    "Records interrupts, the scheduler's waits and a clock profile, until COMMAND ends or Ctrl-C.\n"
    "\n"
    "  -o, --output FILE   where to write (default: " DEFAULT_RECORDING ")\n"
    "  -p, --pid PIDS      record these processes and all their children, not COMMAND\n"
    "  -t, --tid TIDS      record these threads, and those that they start\n"
    "  -G, --cgroup NAME   record this cgroup and those below it: a container or a systemd unit\n"
    "  -a, --all-cpus      record the whole machine\n"
    "  -C, --cpu CPUS      record these CPUs\n"
    "  -F, --freq N        clock samples a second " DEFAULT(DEFAULT_FREQUENCY) "\n"
    "      --backend NAME  bpf, perf, or auto: BPF if it loads, else perf (default: auto)\n"
    "      --slow TIME     with BPF, record each interval this long with its own stack (default: 100us)\n"
    "      --slow-request TIME  with BPF, record each TCP request this long by itself (default: 1ms)\n"
    "      --no-requests   with BPF, leave out the hooks for TCP requests\n"
    "      --hardirq       with perf, record hardirqs too; BPF always does\n"
    "      --locks         record kernel lock waits too\n"
    "      --keep-stack-dumps  store the raw stacks, which hold the program's memory, to unwind them elsewhere\n"
    "\n"
    "To leave it running, with BPF:\n"
    "      --last TIME     keep only the last TIME; SIGUSR2 saves it as FILE.YYYYMMDDhhmmss, and Ctrl-C as FILE\n"
    "      --when TIME     also save when a request takes this long; implies --last 10s\n"
    "      --keep N        saved files to keep " DEFAULT(DEFAULT_KEPT_FILES) "\n"
    "\n"
    "These options imply --locks, and select BPF:\n"
    LOCK_USAGE
    "\n"
    "These options, and any of perf's own, select perf:\n"
    "      --max-rate N    above N softirqs or switches a second, record them more cheaply " DEFAULT(DEFAULT_MAX_RATE) "\n"
    "      --period N      always record 1 softirq in N; best a prime\n"
    "      --exact         record every softirq, and the stack of 1 in N " DEFAULT(DEFAULT_PERIOD) "\n"
    "      --perf PROGRAM  the perf to run (default: the one on PATH)\n"
    "      --dry-run       print the perf command, and record nothing\n";
/* clang-format on */

static void print_totals(const struct outcome *outcome)
{
    fprintf(stderr, "Softirq time: %s%.1f ms, measured", outcome->is_lower_bound ? "at least " : "",
            (double)outcome->softirq_ns / NS_PER_MS);
    if (outcome->machine_softirq_ns)
        fprintf(stderr, "; %.0f%% of the machine's %.1f ms",
                100 * (double)outcome->softirq_ns / (double)outcome->machine_softirq_ns,
                (double)outcome->machine_softirq_ns / NS_PER_MS);
    fputs(".\n", stderr);
}

static struct outcome run_backend(struct session *session)
{
    enum backend_choice choice = session->request->backend;
    if (choice == BACKEND_PERF)
        return record_with_perf(session);
    bool is_flight = session->request->last_ns;
    const struct outcome outcome = is_flight ? record_in_flight(session, print_saved_line) : record_with_bpf(session);
    if (!*outcome.unavailable.cause)
        return outcome;
    print_error(is_flight               ? "--last and --when need BPF"
                : choice == BACKEND_BPF ? "--backend bpf"
                                        : "Recording with perf",
                outcome.unavailable.cause);
    return choice == BACKEND_BPF ? outcome : record_with_perf(session);
}

static int record(struct session *session)
{
    const struct request *request = session->request;
    const char *path = request->output;
    struct draft draft = {session, .path = path, .lock = -1};
    if (!draft_may_replace(request))
        return EXIT_USAGE;

    struct outcome outcome = {.status = EXIT_FAILURE};
    int recording = -1;
    signals_hold_with(&session->signals, request->last_ns ? SIGUSR2 : 0);
    /* A flight recorder opens it only for its last save. */
    if (request->last_ns || draft_open(&draft)) {
        session->output = *draft.file ? draft.file : path;
        session->draft = &draft;
        outcome = run_backend(session);
        session->output = path;
        session->draft = NULL;
        if (!draft_finish(&draft, &outcome, &recording) && !outcome.status)
            outcome.status = EXIT_FAILURE;
        if (request->last_ns && recording >= 0)
            print_saved_line(path, &(struct slowness){0}, 0);
        if (!request->omits_binaries)
            cache_binaries(&session->processes.binaries, !request->cgroup && (request->all_cpus || request->cpus));
    }
    signals_release(&session->signals);

    if (recording < 0)
        return outcome.status;
    if (outcome.has_totals) {
        print_totals(&outcome);
    } else if (!outcome.is_complete) {
        print_perf_result(path, recording, outcome.machine_softirq_ns);
    }
    close(recording);
    return outcome.status;
}

static int run(const struct request *request)
{
    struct session session = {.request = request, .output = request->output};
    processes_init_live(&session.processes);
    add_cache_folders(&session.processes.search.debug_folders);
    int status = EXIT_USAGE;
    if (targets_init(&session.targets, request))
        status = request->dry_run ? record_with_perf(&session).status : record(&session);
    targets_deinit(&session.targets);
    processes_deinit(&session.processes);
    return status;
}

int record_command(int argc, char **argv)
{
    struct request request;
    int status = request_parse(&request, argc, argv) ? EXIT_SUCCESS : EXIT_USAGE;
    if (status == EXIT_SUCCESS && request.wants_help)
        fputs(usage, stdout);
    else if (status == EXIT_SUCCESS)
        status = run(&request);
    request_deinit(&request);
    return status;
}
