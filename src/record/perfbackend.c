/* Runs perf and the command, and switches perf's events to keep within the rate limit. */
#include "record/backend.h"

#include "os/errors.h"
#include "record/children.h"
#include "record/counter.h"
#include "record/perfcommand.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <time.h>
#include <unistd.h>

#define NS_PER_MS 1000000
/* Full stacks fill a ring within some 50 ms of a burst's start. */
#define ALERT_INTERVAL_NS 5000000
#define RELAXED_INTERVAL_NS 50000000
/* With many threads, the counters are read less often, so that this takes a fiftieth of the time at most. */
#define PAUSE_PER_READING 50

struct run {
    struct perf_command *command;
    struct counter counters[MAX_LIMITERS];
    struct workload workload;
    struct perf perf;
    int signals;

    size_t awaited_acknowledgements;
    bool has_begun;
    bool is_stopping;
    uint64_t next_reading;
    uint64_t softirq_ns_at_start;
    uint64_t machine_softirq_ns;
    struct moment start;
    struct moment end;
};

static uint64_t now_ns(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (uint64_t)time.tv_sec * 1000 * NS_PER_MS + (uint64_t)time.tv_nsec;
}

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

static void begin(struct run *run)
{
    run->has_begun = true;
    run->start = moment_now();
    run->softirq_ns_at_start = machine_softirq_ns();
    workload_release(&run->workload, !run->is_stopping);
}

static void stop(struct run *run)
{
    if (run->is_stopping)
        return;
    run->is_stopping = true;
    run->end = moment_now();
    run->machine_softirq_ns = run->has_begun ? machine_softirq_ns() - run->softirq_ns_at_start : 0;
    perf_send(&run->perf, "stop", "");
}

static void start_limiters(struct run *run)
{
    for (size_t i = 0; i < run->command->limiter_count; i++) {
        struct rate_limiter *limiter = &run->command->limiters[i];
        limiter->time = limiter->window_start = now_ns();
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
    uint64_t start = now_ns();
    uint64_t interval = RELAXED_INTERVAL_NS;
    for (size_t i = 0; i < run->command->limiter_count; i++) {
        struct rate_limiter *limiter = &run->command->limiters[i];
        size_t level = limiter->level;
        /* Each reading interrupts the recorded threads. */
        if (limiter_is_cheapest(limiter) && start - limiter->time < RELAXED_INTERVAL_NS)
            continue;
        limiter_update(limiter, now_ns(), counter_read(&run->counters[i]));
        /* In this order, nothing is missed in between. */
        switch_events(&run->perf, "enable", limiter, limiter->level, level);
        switch_events(&run->perf, "disable", limiter, level, limiter->level);
        if (!limiter_is_cheapest(limiter))
            interval = ALERT_INTERVAL_NS;
    }

    /* A reading that was merely preempted must not blind us for long. */
    uint64_t pause = (now_ns() - start) * PAUSE_PER_READING;
    uint64_t longest_pause = (uint64_t)run->counters[0].descriptors.count * NS_PER_MS / 2;
    pause = pause < longest_pause ? pause : longest_pause;
    run->next_reading = start + (pause > interval ? pause : interval);
}

static void take_signal(struct run *run)
{
    struct signalfd_siginfo signal;
    if (read(run->signals, &signal, sizeof(signal)) != sizeof(signal))
        return;
    bool had_workload = run->workload.child.pid;
    child_reap(&run->perf.child);
    bool workload_ended = had_workload && child_reap(&run->workload.child);
    bool is_request = signal.ssi_signo != SIGCHLD && signal.ssi_signo != SIGPIPE;

    /* The terminal has signalled the command too. */
    if (is_request && signal.ssi_code != SI_KERNEL && run->workload.child.pid)
        kill(run->workload.child.pid, (int)signal.ssi_signo);
    if (is_request || workload_ended || !run->perf.child.pid)
        stop(run);
    if (!run->perf.child.pid)
        workload_release(&run->workload, false);
}

static void wait_for_news(struct run *run)
{
    struct pollfd news[] = {
        {run->signals, POLLIN, 0}, {run->perf.acknowledgements[0], POLLIN, 0}, {run->perf.messages, POLLIN, 0}};
    uint64_t now = now_ns();
    int timeout_ms = run->next_reading > now ? (int)((run->next_reading - now + NS_PER_MS - 1) / NS_PER_MS) : 0;
    poll(news, sizeof(news) / sizeof(*news), run->is_stopping ? -1 : timeout_ms);

    if (news[1].revents) {
        size_t count = perf_read_acknowledgements(&run->perf);
        run->awaited_acknowledgements -= count < run->awaited_acknowledgements ? count : run->awaited_acknowledgements;
        if (!run->has_begun && !run->awaited_acknowledgements)
            begin(run);
    }
    if (news[2].revents)
        perf_relay_messages(&run->perf);
    if (news[0].revents)
        take_signal(run);
    if (!run->is_stopping && now_ns() >= run->next_reading)
        update_limiters(run);
}

/* Each thread needs descriptors: one for each of our meters, and perf's for each event and CPU. */
static void raise_descriptor_limit(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
}

static bool print_errno(const char *subject)
{
    print_error(subject, strerror(errno));
    return false;
}

static bool start(struct run *run, const struct request *request, struct targets *targets, const sigset_t *mask)
{
    struct arguments *arguments = &run->command->arguments;
    if (run->signals < 0)
        return print_errno("signalfd");
    if (request->command && !workload_start(&run->workload, request->command, mask, strcmp(request->output, "-") != 0))
        return print_errno(*request->command);
    if (!request_has_target(request)) {
        targets_add_process(targets, run->workload.child.pid);
        /* Until its exec, the command is a copy of us. */
        arguments_add(arguments, "--synth=no");
    }
    targets_add_options(targets, request, arguments);

    raise_descriptor_limit();
    start_limiters(run);
    for (size_t i = 0; i < run->command->limiter_count; i++) {
        if (!counter_open(&run->counters[i], run->command->limiters[i].tracepoint, targets))
            return false;
    }
    if (!perf_start(&run->perf, arguments, mask))
        return print_errno(request->perf);
    disable_cheap_events(run);
    return true;
}

static struct outcome run_recording(const struct request *request, struct perf_command *command,
                                    struct targets *targets)
{
    static const int handled[] = {SIGCHLD, SIGHUP, SIGINT, SIGPIPE, SIGTERM};
    sigset_t blocked;
    sigset_t original;
    sigemptyset(&blocked);
    for (size_t i = 0; i < sizeof(handled) / sizeof(*handled); i++)
        sigaddset(&blocked, handled[i]);
    sigprocmask(SIG_BLOCK, &blocked, &original);

    struct run run = {
        .command = command,
        .workload.gate = -1,
        .perf = {.control = {-1, -1}, .acknowledgements = {-1, -1}, .messages = -1},
        .signals = signalfd(-1, &blocked, SFD_CLOEXEC),
    };
    if (!start(&run, request, targets, &original))
        workload_release(&run.workload, false);
    run.is_stopping = !run.perf.child.pid;
    while (run.perf.child.pid || run.perf.messages >= 0 || run.workload.child.pid)
        wait_for_news(&run);

    for (size_t i = 0; i < command->limiter_count; i++)
        counter_close(&run.counters[i]);
    perf_close(&run.perf);
    close(run.signals);
    sigprocmask(SIG_SETMASK, &original, NULL);

    bool has_recording = run.has_begun && run.perf.child.status == EXIT_SUCCESS;
    int status = run.has_begun && run.workload.child.status ? run.workload.child.status : !has_recording;
    return (struct outcome){status, has_recording, false, run.machine_softirq_ns, run.start, run.end};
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

struct outcome record_with_perf(const struct request *request, struct targets *targets)
{
    struct system system = {0};
    struct perf_command command = {0};
    struct outcome outcome = {.status = EXIT_FAILURE};
    bool is_ready =
        system_check(&system, request->perf, !request->dry_run) && perf_command_init(&command, request, &system);
    if (is_ready && request->dry_run)
        outcome.status = print_command(request, &command, targets);
    else if (is_ready)
        outcome = run_recording(request, &command, targets);
    outcome.has_kernel_symbols = system.shows_kernel_addresses;
    perf_command_deinit(&command);
    return outcome;
}
