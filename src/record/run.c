#include "record/run.h"

#include "cli/command.h"
#include "record/children.h"
#include "record/meter.h"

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
    struct recipe *recipe;
    struct meter meters[MAX_DIALS];
    struct workload workload;
    struct perf perf;
    int signals;

    size_t awaited_acknowledgements;
    bool has_begun;
    bool is_stopping;
    uint64_t next_reading;
    uint64_t softirq_ns_at_start;
    uint64_t machine_softirq_ns;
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
    for (size_t i = 0; i < run->recipe->dial_count; i++) {
        for (const struct dial_event *event = run->recipe->dials[i].events; event->name; event++) {
            if (!is_enabled_at(event, 0)) {
                perf_command(&run->perf, "disable", event->name);
                run->awaited_acknowledgements++;
            }
        }
    }
}

static void begin(struct run *run)
{
    run->has_begun = true;
    run->softirq_ns_at_start = machine_softirq_ns();
    workload_release(&run->workload, !run->is_stopping);
}

static void stop(struct run *run)
{
    if (run->is_stopping)
        return;
    run->is_stopping = true;
    run->machine_softirq_ns = run->has_begun ? machine_softirq_ns() - run->softirq_ns_at_start : 0;
    perf_command(&run->perf, "stop", "");
}

static void start_dials(struct run *run)
{
    for (size_t i = 0; i < run->recipe->dial_count; i++) {
        struct dial *dial = &run->recipe->dials[i];
        dial->time = dial->window_start = now_ns();
    }
}

static void switch_events(const struct perf *perf, const char *verb, const struct dial *dial, size_t at, size_t not_at)
{
    for (const struct dial_event *event = dial->events; event->name; event++) {
        if (is_enabled_at(event, at) && !is_enabled_at(event, not_at))
            perf_command(perf, verb, event->name);
    }
}

static void turn_dials(struct run *run)
{
    uint64_t start = now_ns();
    uint64_t interval = RELAXED_INTERVAL_NS;
    for (size_t i = 0; i < run->recipe->dial_count; i++) {
        struct dial *dial = &run->recipe->dials[i];
        size_t level = dial->level;
        /* Each reading interrupts the recorded threads. */
        if (dial_is_cheapest(dial) && start - dial->time < RELAXED_INTERVAL_NS)
            continue;
        dial_update(dial, now_ns(), meter_read(&run->meters[i]));
        /* In this order, nothing is missed in between. */
        switch_events(&run->perf, "enable", dial, dial->level, level);
        switch_events(&run->perf, "disable", dial, level, dial->level);
        if (!dial_is_cheapest(dial))
            interval = ALERT_INTERVAL_NS;
    }

    /* A reading that was merely preempted must not blind us for long. */
    uint64_t pause = (now_ns() - start) * PAUSE_PER_READING;
    uint64_t longest_pause = (uint64_t)run->meters[0].descriptors.count * NS_PER_MS / 2;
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
        turn_dials(run);
}

/* Each thread needs descriptors: one for each of our meters, and perf's for each event and CPU. */
static void raise_descriptor_limit(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
}

static bool fail(const char *subject)
{
    complain(subject, strerror(errno));
    return false;
}

static bool start(struct run *run, const struct request *request, struct targets *targets, const sigset_t *mask)
{
    struct words *words = &run->recipe->words;
    if (run->signals < 0)
        return fail("signalfd");
    if (request->command && !workload_start(&run->workload, request->command, mask, strcmp(request->output, "-") != 0))
        return fail(*request->command);
    if (!request_has_target(request)) {
        targets_add_process(targets, run->workload.child.pid);
        /* Until its exec, the command is a copy of us. */
        words_add(words, "--synth=no");
    }
    targets_add_options(targets, request, words);

    raise_descriptor_limit();
    start_dials(run);
    for (size_t i = 0; i < run->recipe->dial_count; i++) {
        if (!meter_open(&run->meters[i], run->recipe->dials[i].tracepoint, targets))
            return false;
    }
    if (!perf_start(&run->perf, words, mask))
        return fail(request->perf);
    disable_cheap_events(run);
    return true;
}

struct outcome run_recording(const struct request *request, struct recipe *recipe, struct targets *targets)
{
    static const int handled[] = {SIGCHLD, SIGHUP, SIGINT, SIGPIPE, SIGTERM};
    sigset_t blocked;
    sigset_t original;
    sigemptyset(&blocked);
    for (size_t i = 0; i < sizeof(handled) / sizeof(*handled); i++)
        sigaddset(&blocked, handled[i]);
    sigprocmask(SIG_BLOCK, &blocked, &original);

    struct run run = {
        .recipe = recipe,
        .workload.gate = -1,
        .perf = {.control = {-1, -1}, .acknowledgements = {-1, -1}, .messages = -1},
        .signals = signalfd(-1, &blocked, SFD_CLOEXEC),
    };
    if (!start(&run, request, targets, &original))
        workload_release(&run.workload, false);
    run.is_stopping = !run.perf.child.pid;
    while (run.perf.child.pid || run.perf.messages >= 0 || run.workload.child.pid)
        wait_for_news(&run);

    for (size_t i = 0; i < recipe->dial_count; i++)
        meter_close(&run.meters[i]);
    perf_close(&run.perf);
    close(run.signals);
    sigprocmask(SIG_SETMASK, &original, NULL);

    bool has_recording = run.has_begun && run.perf.child.status == EXIT_SUCCESS;
    int status = run.has_begun && run.workload.child.status ? run.workload.child.status : !has_recording;
    return (struct outcome){status, has_recording, run.machine_softirq_ns};
}
