/* Runs the collector and the command, and saves the file several times a second. */
#include "record/backend.h"

#include "record/children.h"
#include "record/draft.h"
#include "record/resources.h"
#include "record/transcriber.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define NS_PER_S 1000000000
#define DRAIN_INTERVAL_MS 16
#define SAVE_INTERVAL_NS 200000000
/* By this much, the start and the end lie ahead when they are set. */
#define LEAD_NS 1000000
/* The kernel gives it this inode. */
#define FIRST_PID_NAMESPACE 0xeffffffc
#define MORE_CPU "Give `record` more of a CPU, with nice or chrt."

struct run {
    struct session *session;
    struct collector collector;
    struct writer writer;
    struct transcriber transcriber;
    struct workload workload;
    uint64_t clock_offset; /* of our time namespace, which the kernel's clock lacks */
    uint64_t next_save;
    uint32_t pid_namespace; /* its inode */
};

static uint64_t kernel_time(const struct run *run)
{
    return monotonic_ns() - run->clock_offset;
}

static void sleep_until(const struct run *run, uint64_t time)
{
    time += run->clock_offset;
    const struct timespec until = {(time_t)(time / NS_PER_S), (long)(time % NS_PER_S)};
    while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL) == EINTR)
        continue;
}

static enum scope scope_of(const struct request *request)
{
    if (request->cgroup)
        return SCOPE_CGROUP;
    if (request->all_cpus || request->cpus)
        return SCOPE_MACHINE;
    return request->pids ? SCOPE_PROCESSES : request->tids ? SCOPE_THREADS : SCOPE_COMMAND;
}

static const struct array *seeds_of(const struct session *session)
{
    return session->request->tids ? &session->targets.tids : &session->targets.pids;
}

static bool open_collector(struct run *run, struct failure *failure)
{
    const struct session *session = run->session;
    const struct request *request = session->request;
    struct stat namespace;
    if (stat("/proc/self/ns/pid", &namespace))
        return fail(failure, "/proc does not show this process. Mount the /proc of its PID namespace.");
    run->pid_namespace = (uint32_t) namespace.st_ino;
    const struct collector_options options = {
        .settings = {session->targets.cgroup, request->slow_ns, scope_of(request), run->pid_namespace,
                     .recorder = getpid()},
        .seed_count = seeds_of(session)->count + 1,
        .cpus = request->cpus ? &session->targets.cpus : &(struct array){0},
        .frequency = request->frequency,
        .stack_size = (uint32_t)request->stack_size,
    };
    return collector_open(&run->collector, &options, failure);
}

static uint64_t status_flags(const struct run *run)
{
    const struct program *program = &run->collector.program;
    bool misses_cpus = false;
    for (unsigned cpu = 0; cpu < program->cpu_count; cpu++)
        misses_cpus |= run->collector.rings[cpu].page && !program->cpus[cpu].is_recorded;
    bool sees_all = run->pid_namespace == FIRST_PID_NAMESPACE;
    return (scope_of(run->session->request) == SCOPE_MACHINE && sees_all ? OWN_HAS_ALL_THREADS : 0) |
           (misses_cpus ? OWN_MISSES_CPUS : 0) | (program->has_wait_stacks ? 0 : OWN_LACKS_WAIT_STACKS) |
           (run->collector.ring_options.counts_cycles ? 0 : OWN_CLOCK_IS_TIMER);
}

static void find_netfilter(const struct run *run)
{
    static const char *const names[NETFILTER_RANGE_COUNT] = {"nf_hook_slow", "nf_hook_slow_list"};
    struct address_range code[NETFILTER_RANGE_COUNT];
    for (size_t i = 0; i < NETFILTER_RANGE_COUNT; i++) {
        uint64_t start;
        uint64_t end;
        kernel_symbols_locate(&run->writer.description.symbols, names[i], &start, &end);
        code[i] = (struct address_range){start, end};
    }
    program_set_netfilter_code(&run->collector.program, code);
}

static bool open_file(struct run *run)
{
    struct session *session = run->session;
    struct file_description *description = &run->writer.description;
    description->clock = ring_clock_event(&run->collector.ring_options);
    description->command_line = session->request->command_line;
    kernel_symbols_load(&description->symbols, "/proc/kallsyms");
    if (!description->symbols.text_start)
        print_error("/proc/kallsyms",
                    "Warning: kernel addresses are hidden, so kernel frames will have no names. Grant "
                    "CAP_SYSLOG, or have root run: sysctl kernel.kptr_restrict=1");
    find_netfilter(run);
    const struct build_id id = kernel_build_id();
    struct file_build_id *kernel = *id.text ? array_append(&description->build_ids, sizeof(*kernel)) : NULL;
    if (kernel) {
        kernel->path = KERNEL_NAME;
        kernel->size = (uint8_t)build_id_to_bytes(&id, kernel->bytes);
    }
    if (!writer_open(&run->writer, session->output))
        return false;
    write_kernel_mapping(&run->writer);
    return true;
}

static bool find_targets(struct run *run)
{
    struct session *session = run->session;
    const struct request *request = session->request;
    if (request->command && !workload_start(&run->workload, request->command, &session->signals, true))
        return print_failure(*request->command, "%s", strerror(errno));
    if (!request_has_target(request))
        targets_add_process(&session->targets, run->workload.child.pid);
    /* Each binary is held open. This comes after the fork, so that the command does not inherit it. */
    raise_soft_limit(RLIMIT_NOFILE);
    if (!program_add_existing(&run->collector.program, seeds_of(session)))
        return print_failure("BPF", "The threads cannot be listed: %s", strerror(errno));

    session->binaries.is_whole_machine = scope_of(request) == SCOPE_MACHINE;
    run->transcriber = (struct transcriber){&run->collector.program, &run->writer, status_flags(run), request->slow_ns,
                                            .tasks = {.writer = &run->writer, .binaries = &session->binaries}};
    transcribe_threads(&run->transcriber);
    if (scope_of(request) <= SCOPE_THREADS && !run->transcriber.tasks.threads.count)
        return print_failure(request->pids ? request->pids : request->tids, "No such %s.",
                             request->pids ? "process" : "thread");
    return true;
}

static void drain(struct run *run)
{
    if (!collector_drain(&run->collector, kernel_time(run), transcribe, &run->transcriber))
        run->writer.error = ENOMEM;
    writer_end_round(&run->writer);
}

static bool save(struct run *run, uint64_t time, uint64_t now, bool is_last)
{
    run->writer.description.end = time;
    transcribe_totals(&run->transcriber, time, now, is_last);
    run->next_save = now + SAVE_INTERVAL_NS;
    return writer_save(&run->writer);
}

static bool begin(struct run *run)
{
    struct file_description *description = &run->writer.description;
    drain(run);
    const struct moment now = moment_now();
    description->wall_time = now.ns[CLOCK_REALTIME] + LEAD_NS;
    description->start = now.ns[CLOCK_MONOTONIC] + LEAD_NS;
    program_start_at(&run->collector.program, description->start);
    if (!save(run, description->start, description->start, false))
        return false;
    draft_show(run->session->draft);
    sleep_until(run, description->start);
    workload_release(&run->workload, true);
    return true;
}

/* Returns false when it is time to stop. */
static bool wait_for_news(struct run *run, int timeout_ms)
{
    if (poll(&(struct pollfd){run->session->signals.descriptor, POLLIN, 0}, 1, timeout_ms) > 0 &&
        workload_take_signal(&run->workload, &run->session->signals))
        return false;
    return !run->writer.error;
}

/* As perf does, a recording without a command ends with the last of its targets. */
static bool has_lost_all_targets(const struct run *run)
{
    return !run->session->request->command && scope_of(run->session->request) <= SCOPE_THREADS &&
           !run->transcriber.tasks.threads.count && !run->transcriber.lost_records;
}

static void collect(struct run *run)
{
    struct file_description *description = &run->writer.description;
    while (wait_for_news(run, DRAIN_INTERVAL_MS) && !has_lost_all_targets(run)) {
        drain(run);
        uint64_t now = kernel_time(run);
        if (now >= run->next_save && run->collector.horizon > description->start)
            save(run, run->collector.horizon, now, false);
    }

    uint64_t end = kernel_time(run) + LEAD_NS;
    program_end_at(&run->collector.program, end);
    while (run->collector.horizon <= end && !run->writer.error) {
        sleep_until(run, kernel_time(run) + LEAD_NS);
        drain(run);
    }
    if (run->writer.error)
        return;
    description->end = end;
    transcribe_open_times(&run->transcriber);
    save(run, end, end, true);
}

static void print_warnings(const struct run *run)
{
    const struct transcriber *transcriber = &run->transcriber;
    if (transcriber->lost_records)
        print_failure("record", "Warning: %" PRIu64 " records were lost, so the totals are lower bounds. " MORE_CPU,
                      transcriber->lost_records);
    if (transcriber->lost_samples)
        print_failure("record", "Warning: %" PRIu64 " stacks and mappings were lost, which no total needs. %s",
                      transcriber->lost_samples,
                      run->collector.has_small_rings ? "Raise ulimit -l, or grant CAP_IPC_LOCK." : MORE_CPU);
    if (transcriber->lost_threads)
        print_failure("record", "Warning: only %d threads can be followed at a time, so the totals are lower bounds.",
                      MAX_THREADS);
    if (!run->collector.program.has_wait_stacks)
        print_error("record", "Warning: waits have no stacks. They need Linux 6.16, or kprobes and CAP_SYS_ADMIN.");
}

static struct outcome run_recording(struct run *run)
{
    struct outcome outcome = {0};
    outcome.has_begun = open_file(run) && find_targets(run) && begin(run);
    if (outcome.has_begun) {
        collect(run);
        print_warnings(run);
    }
    const struct file_description *description = &run->writer.description;
    outcome.has_extent = true;
    outcome.has_kernel_symbols = description->symbols.text_start;
    outcome.softirq_ns = run->transcriber.softirq_ns;
    outcome.machine_softirq_ns = run->transcriber.machine.softirq_ns;
    outcome.is_lower_bound = run->transcriber.lost_records || run->transcriber.lost_threads;
    outcome.has_totals = writer_close(&run->writer);
    if (!outcome.has_totals)
        print_failure(run->session->request->output, "%s. %s", strerror(run->writer.error),
                      outcome.has_begun ? "The recording ends here, and what was saved can be read."
                                        : "Nothing was recorded.");
    outcome.status = !outcome.has_begun || !outcome.has_totals;
    return outcome;
}

struct outcome record_with_bpf(struct session *session)
{
    struct outcome outcome = {.status = EXIT_FAILURE};
    struct run *run = calloc(1, sizeof(*run));
    if (!run) {
        fail(&outcome.unavailable, "Out of memory.");
        return outcome;
    }
    run->session = session;
    run->workload.gate = run->writer.descriptor = -1;
    run->clock_offset = monotonic_offset_ns();
    if (open_collector(run, &outcome.unavailable))
        outcome = run_recording(run);
    collector_close(&run->collector);

    workload_release(&run->workload, false);
    while (run->workload.child.pid)
        wait_for_news(run, -1);
    if (outcome.has_begun && run->workload.child.status)
        outcome.status = run->workload.child.status;
    outcome.has_begun &= workload_close(&run->workload);

    transcriber_deinit(&run->transcriber);
    kernel_symbols_deinit(&run->writer.description.symbols);
    array_deinit(&run->writer.description.build_ids);
    free(run);
    return outcome;
}
