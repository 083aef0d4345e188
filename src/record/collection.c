#include "record/collection.h"

#include "base/saturate.h"
#include "bpf/kernelfeatures.h"
#include "os/clock.h"
#include "record/cgroups.h"
#include "record/resources.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define NS_PER_S 1000000000
#define NS_PER_MS 1000000
#define DRAIN_INTERVAL_MS 16
/* Half a window. Logs and rings then hold about half as much. */
#define PRESSED_DRAIN_INTERVAL_MS 4
#define DOZE_MS 200

static struct timespec timespec_of(uint64_t ns)
{
    return (struct timespec){(time_t)(ns / NS_PER_S), (long)(ns % NS_PER_S)};
}

uint64_t collection_now(const struct collection *collection)
{
    return monotonic_ns() - collection->clock_offset;
}

void collection_sleep_until(const struct collection *collection, uint64_t time)
{
    const struct timespec until = timespec_of(time + collection->clock_offset);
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

bool collection_has_outlived_targets(const struct collection *collection)
{
    return !collection->request->command && scope_of(collection->request) <= SCOPE_THREADS &&
           !program_has_living_targets(&collection->collector.program);
}

static const struct array *seeds_of(const struct collection *collection)
{
    return collection->request->tids ? &collection->targets->tids : &collection->targets->pids;
}

static uint64_t status_flags(const struct collection *collection)
{
    const struct collector *collector = &collection->collector;
    bool sees_all = collection->pid_namespace == FIRST_PID_NAMESPACE;
    return OWN_HAS_BLAME | (kernel_features()->can_read_other_tasks ? 0 : OWN_LACKS_OPEN_STACKS) |
           (scope_of(collection->request) == SCOPE_MACHINE && sees_all ? OWN_HAS_ALL_THREADS : 0) |
           (collector->program.has_requests || collection->request->omits_requests ? 0 : OWN_LACKS_TCP_HOOKS) |
           (collector->program.has_wait_stacks ? 0 : OWN_LACKS_WAIT_STACKS) |
           (collector->rings.options.cycles_per_tick ? 0 : OWN_CLOCK_IS_TIMER);
}

static void load_functions(struct collection *collection)
{
    kernel_symbols_load(&collection->functions, KERNEL_FUNCTIONS);
    if (!collection->functions.text_start)
        print_error("/proc/kallsyms",
                    "Warning: kernel addresses are hidden, so kernel frames will have no names. Grant "
                    "CAP_SYSLOG, or have root run: sysctl kernel.kptr_restrict=1");
    static const char *const names[NETFILTER_RANGE_COUNT] = {"nf_hook_slow", "nf_hook_slow_list"};
    struct address_range code[NETFILTER_RANGE_COUNT];
    for (size_t i = 0; i < NETFILTER_RANGE_COUNT; i++) {
        struct symbol_range range = {0};
        kernel_symbols_locate(&collection->functions, names[i], &range);
        code[i] = (struct address_range){range.start, range.end};
    }
    program_set_netfilter_code(&collection->collector.program, code);
}

bool collection_open(struct collection *collection, struct failure *unavailable)
{
    const struct request *request = collection->request;
    collection->workload.gate = -1;
    collection->clock_offset = monotonic_offset_ns();
    struct stat namespace;
    if (stat("/proc/self/ns/pid", &namespace))
        return fail(unavailable, "/proc does not show this process. Mount the /proc of its PID namespace.");
    collection->pid_namespace = (uint32_t) namespace.st_ino;
    struct collector_options options = {
        .program = {.settings = {.slow_ns = request->slow_ns,
                                 .slow_request_ns = request->omits_requests ? 0 : request->slow_request_ns,
                                 .scope = scope_of(request),
                                 .pid_namespace = collection->pid_namespace,
                                 .recorder = getpid(),
                                 .cuts = collection->is_live ? CUTS_AT_CUT_TIME
                                         : request->last_ns  ? CUTS_AT_EPOCHS
                                                             : CUTS_NOWHERE,
                                 .thins_clock = request->thins_clock},
                    .seed_count = seeds_of(collection)->count + 1},
        .cpus = request->cpus ? &collection->targets->cpus : &(struct array){0},
        .frequency = request->frequency,
        .stack_size = (uint32_t)request->stack_size,
    };
    if ((request->locks.is_wanted && !lock_plan_init(&collection->locks, &request->locks, &options.program)) ||
        !collector_open(&collection->collector, &options, unavailable))
        return false;
    program_set_cgroup(&collection->collector.program, collection->targets->cgroup);
    load_functions(collection);
    collection->transcriber = (struct transcriber){&collection->collector.program,
                                                   &collection->collector.rings,
                                                   {.functions = &collection->functions},
                                                   &collection->locks,
                                                   collection->transcript,
                                                   status_flags(collection),
                                                   request->slow_ns,
                                                   .slow_request_ns = request->slow_request_ns};
    program_locate_code(&collection->collector.program, &collection->transcriber.own_code.programs);
    return true;
}

bool collection_close(struct collection *collection)
{
    collector_close(&collection->collector);
    if (collection->has_raised_priority)
        setpriority(PRIO_PROCESS, 0, 0);
    workload_release(&collection->workload, false);
    while (collection->workload.child.pid)
        collection_wait(collection, NEVER);
    transcriber_deinit(&collection->transcriber);
    snapshot_deinit(&collection->snapshot);
    lock_plan_deinit(&collection->locks);
    kernel_symbols_deinit(&collection->functions);
    return workload_close(&collection->workload);
}

/* Hundreds of busy threads would keep us from reading the logs in time. A priority that the user has set stays. */
static void raise_priority(struct collection *collection)
{
    collection->has_raised_priority = getpriority(PRIO_PROCESS, 0) == 0 && setpriority(PRIO_PROCESS, 0, PRIO_MIN) == 0;
}

bool collection_find_targets(struct collection *collection)
{
    const struct request *request = collection->request;
    if (request->command &&
        !workload_start(&collection->workload, request->command, collection->signals, !collection->is_live))
        return print_failure(*request->command, "%s", strerror(errno));
    if (!request_has_target(request))
        targets_add_process(collection->targets, collection->workload.child.pid);
    /* These come after the fork, so that the command does not inherit them. Each binary is held open. */
    raise_soft_limit(RLIMIT_NOFILE);
    raise_priority(collection);
    if (!program_add_existing(&collection->collector.program, seeds_of(collection)) ||
        !program_take_snapshot(&collection->collector.program, &collection->snapshot))
        return print_failure("BPF", "The threads cannot be listed: %s", strerror(errno));
    if (!transcribe_threads(&collection->transcriber, &collection->snapshot) && scope_of(request) <= SCOPE_THREADS)
        return print_failure(request->pids ? request->pids : request->tids, "No such %s.",
                             request->pids ? "process" : "thread");
    return true;
}

static bool has_room(const void *collector)
{
    return !collector_is_pressed(collector);
}

bool collection_start_relay(struct collection *collection, struct relay *relay)
{
    collection->relay = relay;
    relay->source_has_room = has_room;
    relay->source = &collection->collector;
    if (!relay_start(relay))
        return false;
    /* Reading the mappings of the targets takes its time. */
    relay_wait(relay);
    return true;
}

void collection_prepare(struct collection *collection)
{
    const struct lock_request *locks = &collection->request->locks;
    if (locks->delayed_lock)
        print_failure("-J",
                      "From now on, a target that has waited for %s holds it for %.10g us longer. This disturbs the "
                      "whole machine and can stall it. The delay ends with this program.",
                      locks->delayed_lock, (double)locks->delay_ns / 1e3);
    collection_drain(collection);
}

uint64_t collection_start(struct collection *collection)
{
    struct transcriber *transcriber = &collection->transcriber;
    const struct moment now = moment_now();
    transcriber->wall_time = now.ns[CLOCK_REALTIME] + LEAD_NS;
    transcriber->first_start = transcriber->start = now.ns[CLOCK_MONOTONIC] + LEAD_NS;
    program_start_at(&collection->collector.program, transcriber->start);
    return transcriber->start;
}

void collection_release(struct collection *collection)
{
    collection_sleep_until(collection, collection->transcriber.start);
    workload_release(&collection->workload, true);
}

bool collection_wait(struct collection *collection, uint64_t latest)
{
    const struct collector *collector = &collection->collector;
    const struct program *program = &collector->program;
    /* Without a target, nothing would tell of a new cgroup. */
    bool dozes = collector->is_calm && !collector->is_pressed && collector->rings.bell.is_open &&
                 program_has_living_targets(program) && program_begin_doze(program);
    uint64_t interval_ms = dozes ? DOZE_MS : collector->is_pressed ? PRESSED_DRAIN_INTERVAL_MS : DRAIN_INTERVAL_MS;
    const struct timespec timeout =
        timespec_of(at_most(interval_ms * NS_PER_MS, saturating_difference(latest, collection_now(collection))));
    struct pollfd sources[] = {{collection->signals->descriptor, POLLIN, 0},
                               {collector->rings.bell.descriptor, POLLIN, 0}};
    ppoll(sources, dozes ? 2 : 1, &timeout, NULL);
    if (dozes)
        program_end_doze(program);
    if (!sources[0].revents)
        return true;
    const struct stop_request request = signals_take(collection->signals);
    collection->wants_save |= request.wants_save;
    return !workload_take_signal(&collection->workload, request);
}

/* systemd makes a unit's cgroup anew at each start. */
static void follow_cgroup(const struct collection *collection)
{
    struct targets *targets = collection->targets;
    uint64_t id = targets->cgroup ? cgroup_id_of(targets->cgroup_folder) : 0;
    if (id && id != targets->cgroup)
        program_set_cgroup(&collection->collector.program, targets->cgroup = id);
}

void collection_drain(struct collection *collection)
{
    struct collector *collector = &collection->collector;
    uint64_t now = collection_now(collection);
    program_attach_wanted_hooks(&collector->program);
    follow_cgroup(collection);
    if (collection->transcriber.first_start && now >= collection->transcriber.first_start)
        rings_follow_targets(&collector->rings, &collector->program, now);
    collection->out_of_memory |= collection->transcriber.machine.out_of_memory ||
                                 !collector_drain(collector, now, transcribe, &collection->transcriber);
    if (!collection->relay)
        return;
    collection->out_of_memory |= collection->relay->out_of_memory;
    collector->stack_rate.cut_dumps += collection->relay->dropped_dumps;
    collection->relay->dropped_dumps = 0;
}

void collection_drain_past(struct collection *collection, uint64_t time)
{
    while (collection->collector.horizon <= time && !collection->out_of_memory) {
        collection_sleep_until(collection, at_least(collection_now(collection) + LEAD_NS, collector_final_at(time)));
        collection_drain(collection);
    }
}

void collection_take_snapshot(struct collection *collection)
{
    collection->out_of_memory |= !program_take_snapshot(&collection->collector.program, &collection->snapshot);
}

uint64_t collection_end(struct collection *collection)
{
    uint64_t end = collection_now(collection) + LEAD_NS;
    program_end_at(&collection->collector.program, end);
    collection_drain_past(collection, end);
    collection_take_snapshot(collection);
    transcribe_snapshot(&collection->transcriber, &collection->snapshot, end, true);
    collection->transcriber.spares_kernel = false;
    transcribe_totals(&collection->transcriber, end, end, true);
    return end;
}
