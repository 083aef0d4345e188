/* Runs perf and the command, and switches perf's events to keep within the rate limit. */
#include "record/backend.h"

#include "os/cpus.h"
#include "os/errors.h"
#include "os/files.h"
#include "perfdata/recording.h"
#include "record/children.h"
#include "record/counter.h"
#include "record/perfcommand.h"
#include "record/perfstrip.h"
#include "record/pids.h"
#include "record/resources.h"
#include "record/watcher.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define NS_PER_MS 1000000
/* Full stacks fill a ring within some 50 ms of a burst's start. */
#define ALERT_INTERVAL_NS 5000000
#define RELAXED_INTERVAL_NS 50000000
/* With many threads, the counters are read less often, so that this takes a fiftieth of the time at most. */
#define PAUSE_PER_READING 50
/*
 * With -z, perf loses the end of the last records that it takes from a ring, if they compress to over 64 kB. Each
 * command makes it empty the rings, which makes that rare. The reader says when it has happened.
 */
#define DRAIN_INTERVAL_NS 50000000

struct run {
    struct session *session;
    struct perf_command *command;
    struct counter counters[MAX_LIMITERS];
    struct workload workload;
    struct perf perf;
    struct watcher watcher;

    struct array recorded_cpus; /* a list */
    size_t awaited_acknowledgements;
    bool is_stopping;
    uint64_t next_reading;
    uint64_t next_drain;
    uint64_t softirq_ns_at_start;
    struct outcome outcome;
};

/* perf enables every event at its start. Its answers show that it is recording. */
static void disable_cheap_events(struct run *run)
{
    for (size_t i = 0; i < run->command->limiter_count; i++) {
        for (const struct limiter_event *event = run->command->limiters[i].events; event->name; event++) {
            if (!is_enabled_at(event, 0)) {
                perf_send(&run->perf, "disable", event->name);
                run->awaited_acknowledgements++;
            }
        }
    }
}

static void stop(struct run *run)
{
    if (run->is_stopping)
        return;
    run->is_stopping = true;
    run->outcome.end = moment_now();
    run->outcome.machine_softirq_ns = machine_softirq_ns() - run->softirq_ns_at_start;
    perf_send(&run->perf, "stop", "");
    workload_release(&run->workload, false);
}

/* Newer versions of perf go on without an event that they cannot open. A stream cannot be checked. */
static bool has_all_events(const struct run *run)
{
    if (run->session->output == run->session->request->output)
        return true;
    int descriptor = perf_file_open(run->session->output, O_RDONLY);
    struct recording recording;
    bool has_header = recording_open(&recording, descriptor, &(struct failure){""}) && !recording.file.is_pipe;
    size_t count = 0;
    ARRAY_FOR_EACH (const struct stored_event, event, &recording.events)
        count += event->attributes.type != PERF_TYPE_SOFTWARE || event->attributes.config != PERF_COUNT_SW_DUMMY;
    recording_close(&recording);
    if (descriptor >= 0)
        close(descriptor);
    size_t wanted = perf_command_event_count(run->command);
    return !has_header || count >= wanted ||
           print_failure(run->session->request->perf,
                         "It opened only %zu of %zu events, which would give wrong figures. Is the limit on open "
                         "files (ulimit -n) too low?",
                         count, wanted);
}

static void begin(struct run *run)
{
    struct session *session = run->session;
    run->outcome.start = moment_now();
    if (!has_spare_descriptors(run->perf.child.pid) || !has_all_events(run)) {
        stop(run);
        return;
    }
    run->outcome.has_begun = true;
    run->softirq_ns_at_start = machine_softirq_ns();
    workload_release(&run->workload, true);
    watcher_start(&run->watcher, &session->processes, &session->targets);
}

static void start_limiters(struct run *run)
{
    for (size_t i = 0; i < run->command->limiter_count; i++) {
        struct rate_limiter *limiter = &run->command->limiters[i];
        limiter->time = limiter->window_start = monotonic_ns();
    }
}

static void switch_events(const struct perf *perf, const char *verb, const struct rate_limiter *limiter, size_t at,
                          size_t not_at)
{
    for (const struct limiter_event *event = limiter->events; event->name; event++) {
        if (is_enabled_at(event, at) && !is_enabled_at(event, not_at))
            perf_send(perf, verb, event->name);
    }
}

static void update_limiters(struct run *run)
{
    uint64_t start = monotonic_ns();
    uint64_t interval = RELAXED_INTERVAL_NS;
    for (size_t i = 0; i < run->command->limiter_count; i++) {
        struct rate_limiter *limiter = &run->command->limiters[i];
        size_t level = limiter->level;
        /* Each reading interrupts the recorded threads. */
        if (limiter_is_cheapest(limiter) && start - limiter->time < RELAXED_INTERVAL_NS)
            continue;
        limiter_update(limiter, monotonic_ns(), counter_read(&run->counters[i]));
        /* In this order, nothing is missed in between. */
        switch_events(&run->perf, "enable", limiter, limiter->level, level);
        switch_events(&run->perf, "disable", limiter, level, limiter->level);
        if (!limiter_is_cheapest(limiter))
            interval = ALERT_INTERVAL_NS;
    }

    /* A reading that was merely preempted must not blind us for long. */
    uint64_t pause = (monotonic_ns() - start) * PAUSE_PER_READING;
    uint64_t longest_pause = (uint64_t)run->counters[0].descriptors.count * NS_PER_MS / 2;
    pause = pause < longest_pause ? pause : longest_pause;
    run->next_reading = start + (pause > interval ? pause : interval);
}

static bool has_unrecorded_cpu(const struct run *run, const struct array *online)
{
    const struct array *wanted = &run->session->targets.cpus;
    ARRAY_FOR_EACH (const struct offcpu_range, range, online) {
        for (uint64_t cpu = range->first; cpu <= range->last; cpu++) {
            if (!cpu_list_has(&run->recorded_cpus, (unsigned)cpu) && (!wanted->count || has_number(wanted, (int)cpu)))
                return true;
        }
    }
    return false;
}

static void drain(struct run *run)
{
    struct array online = {0};
    read_cpu_list("online", &online);
    bool has_new_cpu = has_unrecorded_cpu(run, &online);
    /* perf opens its events once. Those of a whole CPU also end when it goes offline, unlike a thread's. */
    if (run->session->targets.cpus.count) {
        array_deinit(&run->recorded_cpus);
        run->recorded_cpus = online;
    } else {
        array_deinit(&online);
    }

    if (has_new_cpu) {
        print_error("record", "Warning: a CPU has come online, which only the BPF back end can follow. The recording "
                              "ends here.");
        stop(run);
        return;
    }
    perf_send(&run->perf, "ping", "");
    run->next_drain = monotonic_ns() + DRAIN_INTERVAL_NS;
}

static void print_end_of_perf(const struct run *run)
{
    const char *perf = run->session->request->perf;
    const char *effect = run->outcome.has_begun ? "The recording ends here." : "Nothing was recorded.";
    int status = run->perf.child.status;
    if (status > STATUS_SIGNALLED && status < STATUS_SIGNALLED + NSIG)
        print_failure(perf, "It was ended by a signal (%s). %s", strsignal(status - STATUS_SIGNALLED), effect);
    else if (status || (!run->is_stopping && !run->outcome.has_begun))
        print_failure(perf, "It ended with status %d. %s", status, effect);
}

static void take_signal(struct run *run)
{
    bool should_stop = workload_take_signal(&run->workload, signals_take(&run->session->signals));
    bool perf_ended = run->perf.child.pid && child_reap(&run->perf.child);
    /* Its own last words come first. */
    while (perf_ended && poll(&(struct pollfd){run->perf.messages, POLLIN, 0}, 1, 0) > 0)
        perf_relay_messages(&run->perf);
    if (perf_ended)
        print_end_of_perf(run);
    if (should_stop || perf_ended)
        stop(run);
}

static void wait_for_news(struct run *run)
{
    struct pollfd news[] = {{run->session->signals.descriptor, POLLIN, 0},
                            {run->perf.acknowledgements[0], POLLIN, 0},
                            {run->perf.messages, POLLIN, 0}};
    uint64_t now = monotonic_ns();
    uint64_t next = run->outcome.has_begun && run->next_drain < run->next_reading ? run->next_drain : run->next_reading;
    int timeout_ms = next > now ? (int)((next - now + NS_PER_MS - 1) / NS_PER_MS) : 0;
    poll(news, sizeof(news) / sizeof(*news), run->is_stopping ? -1 : timeout_ms);

    if (news[1].revents) {
        size_t count = perf_read_acknowledgements(&run->perf);
        run->awaited_acknowledgements -= count < run->awaited_acknowledgements ? count : run->awaited_acknowledgements;
        if (!run->outcome.has_begun && !run->is_stopping && !run->awaited_acknowledgements)
            begin(run);
    }
    if (news[2].revents)
        perf_relay_messages(&run->perf);
    if (news[0].revents)
        take_signal(run);
    if (!run->is_stopping && monotonic_ns() >= run->next_reading)
        update_limiters(run);
    if (!run->is_stopping && run->outcome.has_begun && monotonic_ns() >= run->next_drain)
        drain(run);
}

/* perf may add an event of its own. */
static size_t descriptors_needed(const struct run *run)
{
    const struct targets *targets = &run->session->targets;
    size_t places = targets->cpus.count + targets->tids.count * (size_t)sysconf(_SC_NPROCESSORS_ONLN);
    return (perf_command_event_count(run->command) + 1) * places;
}

static bool start(struct run *run, const struct system *system)
{
    struct session *session = run->session;
    const struct request *request = session->request;
    struct arguments *arguments = &run->command->arguments;
    if (request->command &&
        !workload_start(&run->workload, request->command, &session->signals, strcmp(request->output, "-") != 0))
        return print_failure(*request->command, "%s", strerror(errno));
    if (!request_has_target(request)) {
        targets_add_process(&session->targets, run->workload.child.pid);
        /* Until its exec, the command is a copy of us. */
        if (system->has_synth_option)
            arguments_add(arguments, "--synth=no");
    }
    targets_add_options(&session->targets, request, arguments);

    if (!reserve_descriptors(descriptors_needed(run)))
        return false;
    start_limiters(run);
    for (size_t i = 0; i < run->command->limiter_count; i++) {
        if (!counter_open(&run->counters[i], run->command->limiters[i].tracepoint, &session->targets))
            return false;
    }
    if (!perf_start(&run->perf, arguments, &session->signals))
        return print_failure(request->perf, "%s", strerror(errno));
    disable_cheap_events(run);
    return true;
}

static struct outcome run_recording(struct session *session, struct perf_command *command, const struct system *system,
                                    int stream)
{
    struct run run = {
        .session = session,
        .command = command,
        .workload.gate = -1,
        .perf = {.control = {-1, -1}, .acknowledgements = {-1, -1}, .messages = -1, .output = stream},
    };
    read_cpu_list("online", &run.recorded_cpus);
    if (!start(&run, system))
        workload_release(&run.workload, false);
    run.is_stopping = !run.perf.child.pid;
    while (run.perf.child.pid || run.perf.messages >= 0 || run.workload.child.pid)
        wait_for_news(&run);

    for (size_t i = 0; i < command->limiter_count; i++)
        counter_close(&run.counters[i]);
    perf_close(&run.perf);
    watcher_stop(&run.watcher);
    array_deinit(&run.recorded_cpus);

    struct outcome outcome = run.outcome;
    bool has_failed = !outcome.has_begun || run.perf.child.status;
    outcome.status = outcome.has_begun && run.workload.child.status ? run.workload.child.status : has_failed;
    outcome.has_begun &= workload_close(&run.workload);
    return outcome;
}

static int print_command(const struct request *request, struct perf_command *command, const struct targets *targets)
{
    targets_add_options(targets, request, &command->arguments);
    if (request->command) {
        arguments_add(&command->arguments, "--");
        arguments_add_all(&command->arguments, request->command);
    }
    arguments_print(&command->arguments, stdout);
    return fflush(stdout) ? EXIT_FAILURE : EXIT_SUCCESS;
}

struct outcome record_with_perf(struct session *session)
{
    const struct request *request = session->request;
    struct system system = {0};
    struct perf_command command = {0};
    struct outcome outcome = {.status = EXIT_FAILURE};
    /* perf's stream has dumps, so it waits in a file without a name. */
    bool is_stream = !request->dry_run && session->output == request->output;
    int stream = is_stream ? open_temporary() : -1;
    bool is_ready = (!is_stream || stream >= 0 || print_failure(temporary_folder(), "%s", strerror(errno))) &&
                    system_check(&system, request->perf, !request->dry_run) &&
                    perf_command_init(&command, request, &system, is_stream ? "-" : session->output);
    if (is_ready && request->dry_run)
        outcome.status = print_command(request, &command, &session->targets);
    else if (is_ready)
        outcome = run_recording(session, &command, &system, stream);
    outcome.has_kernel_symbols = system.shows_kernel_addresses;
    if (is_stream && outcome.has_begun && !strip_into_stream(session, stream, outcome.has_kernel_symbols) &&
        !outcome.status)
        outcome.status = EXIT_FAILURE;
    if (stream >= 0)
        close(stream);
    perf_command_deinit(&command);
    return outcome;
}
