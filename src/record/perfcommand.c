#include "record/perfcommand.h"

#include "decode/recordevents.h"
#include "os/errors.h"
#include "record/resources.h"

#include <string.h>
#include <sys/auxv.h>

/* perf rejects a period for a tracepoint that is given by name. */
#define EVENT "tracepoint/config=%lu,period=%lu,%sname='%s'/"
#define NO_STACK "call-graph=no,"
#define FULL_STACK ""

#define SWITCH "sched:sched_switch"

#define COUNTING_PERIOD 211
#define SOFTIRQ_RATE_STEP 16
#define SWITCH_RATE_STEP 4

struct softirq_ids {
    unsigned long entry;
    unsigned long exit;
};

static void add_event(struct arguments *arguments, unsigned long id, unsigned long period, const char *stack,
                      const char *name)
{
    arguments_add(arguments, "-e");
    arguments_add(arguments, EVENT, id, period, stack, name);
}

/* A stack on the entry would fall inside the softirq. The calibration events measure what its sample costs all the
 * same. */
static void add_softirq_group(struct arguments *arguments, struct softirq_ids ids, unsigned long period,
                              const char *entry, const char *exit)
{
    arguments_add(arguments, "-e");
    arguments_add(arguments, "{" EVENT "," EVENT "," EVENT "," EVENT "}", ids.entry, period, NO_STACK, entry, ids.entry,
                  period, NO_STACK, CALIBRATION, ids.entry, period, NO_STACK, CALIBRATION, ids.exit, period, FULL_STACK,
                  exit);
}

/* Events fire in the reverse of this order, so the stack is taken after the exit's timestamp. */
static void add_exact_softirqs(struct arguments *arguments, struct softirq_ids ids, unsigned long period)
{
    add_event(arguments, ids.exit, period, FULL_STACK, THINNED_EXIT);
    arguments_add(arguments, "-e");
    arguments_add(arguments, "{" EVENT "," EVENT "," EVENT "}", ids.entry, 1UL, NO_STACK, SOFTIRQ_ENTRY, ids.entry, 1UL,
                  NO_STACK, CALIBRATION, ids.exit, 1UL, NO_STACK, SOFTIRQ_EXIT);
}

/*
 * Under a flood, even the counters that seldom fire cost a tenth of the time. The clock then gives the time, if it has
 * the kernel's symbols, and a single counter the count.
 */
static void add_adaptive_softirqs(struct perf_command *command, const struct request *request,
                                  const struct system *system, struct softirq_ids ids)
{
    struct arguments *arguments = &command->arguments;
    add_softirq_group(arguments, ids, DEFAULT_PERIOD, THINNED_ENTRY, THINNED_EXIT);
    add_softirq_group(arguments, ids, 1, SOFTIRQ_ENTRY, SOFTIRQ_EXIT);
    add_event(arguments, ids.entry, COUNTING_PERIOD, NO_STACK, COUNTED_ENTRY);
    add_event(arguments, system_tracepoint(system, "sched/sched_process_exit"), 1, NO_STACK, THREAD_EXIT);
    command->limiters[command->limiter_count++] = (struct rate_limiter){
        .tracepoint = ids.entry,
        .events = {{SOFTIRQ_ENTRY, 0, 0}, {THINNED_ENTRY, 0, 1}, {THREAD_EXIT, 1, 2}, {COUNTED_ENTRY, 2, 2}},
        .last_level = system->shows_kernel_addresses ? 2 : 1,
        .max_rate = (double)request->max_rate,
        .rate_step = SOFTIRQ_RATE_STEP,
    };
}

static void add_softirqs(struct perf_command *command, const struct request *request, const struct system *system)
{
    struct arguments *arguments = &command->arguments;
    const struct softirq_ids ids = {system_tracepoint(system, "irq/softirq_entry"),
                                    system_tracepoint(system, "irq/softirq_exit")};
    unsigned long period = request->period ? request->period : DEFAULT_PERIOD;
    if (request->period == 1 || (request->period && !request->exact)) {
        add_softirq_group(arguments, ids, period, SOFTIRQ_ENTRY, SOFTIRQ_EXIT);
    } else if (request->exact) {
        add_exact_softirqs(arguments, ids, period);
    } else {
        add_adaptive_softirqs(command, request, system, ids);
    }
}

static void add_switches(struct perf_command *command, const struct request *request, const struct system *system)
{
    unsigned long id = system_tracepoint(system, "sched/sched_switch");
    add_event(&command->arguments, id, 1, FULL_STACK, SWITCH);
    add_event(&command->arguments, id, 1, "call-graph=fp,", SWITCH_WITH_CHAIN);
    add_event(&command->arguments, id, 1, NO_STACK, BARE_SWITCH);
    add_event(&command->arguments, system_tracepoint(system, "sched/sched_wakeup"), 1, NO_STACK, WAKEUP);
    command->limiters[command->limiter_count++] = (struct rate_limiter){
        .tracepoint = id,
        .events = {{SWITCH, 0, 0}, {SWITCH_WITH_CHAIN, 1, 1}, {BARE_SWITCH, 2, 2}, {WAKEUP, 0, 1}},
        .last_level = 2,
        .max_rate = (double)request->max_rate,
        .rate_step = SWITCH_RATE_STEP,
    };
}

/* `path` is such as "irq/irq_handler_exit". */
static bool add_if_present(struct arguments *arguments, const struct system *system, const char *path,
                           const char *stack)
{
    char name[64];
    snprintf(name, sizeof(name), "%.*s:%s", (int)strcspn(path, "/"), path, path + strcspn(path, "/") + 1);
    unsigned long id = system_tracepoint(system, path);
    if (id)
        add_event(arguments, id, 1, stack, name);
    return id;
}

static void add_hardirqs(struct arguments *arguments, const struct system *system)
{
    static const char *const families[] = {
        "irq/irq_handler",           "irq_vectors/local_timer",          "irq_vectors/reschedule",
        "irq_vectors/call_function", "irq_vectors/call_function_single", "ipi/ipi",
    };
    for (size_t i = 0; i < sizeof(families) / sizeof(*families); i++) {
        char path[64];
        snprintf(path, sizeof(path), "%s_entry", families[i]);
        add_if_present(arguments, system, path, NO_STACK);
        snprintf(path, sizeof(path), "%s_exit", families[i]);
        add_if_present(arguments, system, path, FULL_STACK);
    }
}

static bool add_locks(struct arguments *arguments, const struct system *system)
{
    if (!add_if_present(arguments, system, "lock/contention_begin", FULL_STACK)) {
        print_error("--locks", "This kernel has no lock:contention_begin tracepoint. It came with Linux 5.19.");
        return false;
    }
    add_if_present(arguments, system, "lock/contention_end", NO_STACK);
    add_if_present(arguments, system, "lock/contended_release", FULL_STACK);
    return true;
}

static bool has_sve(void)
{
#ifdef __aarch64__
    return getauxval(AT_HWCAP) & HWCAP_SVE;
#else
    return false;
#endif
}

bool perf_command_init(struct perf_command *command, const struct request *request, const struct system *system,
                       const char *output)
{
    *command = (struct perf_command){0};
    struct arguments *arguments = &command->arguments;
    arguments_add(arguments, "%s", request->perf);
    arguments_add_all(arguments,
                      (char *[]){"record", "-R", "--sample-cpu", "--switch-events", "--call-graph=dwarf,8192", NULL});
    /* Otherwise perf asks for SVE's vector length with each stack, which the kernel refuses for a tracepoint. */
    if (has_sve())
        arguments_add(arguments, "--user-regs=x29,lr");
    /* perf's own clock cannot be read, and so could not tell when the recording began and ended. */
    if (!request->has_clock)
        arguments_add_all(arguments, (char *[]){"-k", "CLOCK_MONOTONIC", NULL});
    if (!request->has_ring_size)
        arguments_add(arguments, "-m%zuK", choose_ring_kb());
    /*
     * For BPF events, perf opens a counter that children do not inherit. The kernel can then no longer hand all
     * counters from a thread to its sibling, but stops and starts them at each switch, the clock's timer too.
     */
    if (system->has_bpf_event_option)
        arguments_add(arguments, "--no-bpf-event");
    /* With -z, perf would store none. */
    if (system->has_build_ids_in_mappings && !request->omits_build_ids)
        arguments_add(arguments, "--buildid-mmap");
    if (system->has_zstd)
        arguments_add(arguments, "-z");
    arguments_add(arguments, "--output=%s", output);
    /* These override the above, and a --filter among them cannot reach our events. */
    arguments_add_all(arguments, arguments_vector(&request->perf_options));

    const char *clock = system->has_cycles ? "cycles" : "cpu-clock";
    arguments_add(arguments, "-e");
    arguments_add(arguments, "%s/freq=%lu,name='%s'/", clock, request->frequency, clock);
    add_switches(command, request, system);
    add_softirqs(command, request, system);
    if (request->hardirqs)
        add_hardirqs(arguments, system);
    return !request->locks.is_wanted || add_locks(arguments, system);
}

size_t perf_command_event_count(const struct perf_command *command)
{
    size_t count = 0;
    for (char *const *word = arguments_vector(&command->arguments); word[0] && word[1]; word++) {
        if (strcmp(*word, "-e") != 0)
            continue;
        for (const char *event = word[1]; (event = strstr(event, "name='")); event++)
            count++;
    }
    return count;
}

void perf_command_deinit(struct perf_command *command)
{
    arguments_deinit(&command->arguments);
}
