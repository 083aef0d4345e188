#include "bpf/program.h"

#include "base/saturate.h"
#include "base/statistics.h"
#include "bpf/kernelfeatures.h"
#include "bpf/systemcalls.h"
#include "collector.skel.h"
#include "os/bpfcode.h"
#include "os/cpus.h"
#include "os/input.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <malloc.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#define LOG_VARIABLE "HOTSPOT_SOFTIRQ_BPF_LOG"
#define PROBE_COUNT 200

static int print_log(enum libbpf_print_level level, const char *format, va_list arguments)
{
    return level != LIBBPF_DEBUG && getenv(LOG_VARIABLE) ? vfprintf(stderr, format, arguments) : 0;
}

static bool is_locked_down(void)
{
    char modes[128];
    read_first_line("/sys/kernel/security/lockdown", modes, sizeof(modes));
    return strstr(modes, "[confidentiality]");
}

static bool explain(int error, struct failure *failure)
{
    if (is_locked_down())
        return fail(failure, "Kernel lockdown forbids BPF tracing. Boot with lockdown=integrity, or without it.");
    if (error == EPERM)
        return fail(failure, "No permission to load BPF. Run as root, or with CAP_BPF and CAP_PERFMON.");
    if (error == ENOSYS)
        return fail(failure, "This kernel has no BPF. Use one with CONFIG_BPF_SYSCALL and CONFIG_BPF_EVENTS.");
    if (error == ENOMEM || error == EMFILE || error == E2BIG)
        return fail(failure, "BPF cannot be loaded: %s. Raise that limit.", strerror(error));
    if (!kernel_features()->has_task_registers)
        return fail(failure, "This kernel's BPF is too old: it lacks bpf_task_pt_regs(), which came with Linux 5.15.");
    return fail(failure, "This kernel rejects the BPF program (%s). " LOG_VARIABLE "=1 shows the details.",
                strerror(error));
}

static bool keep_link(struct program *program, struct bpf_link *link)
{
    struct bpf_link **kept = link ? array_append(&program->links, sizeof(struct bpf_link *)) : NULL;
    if (kept)
        *kept = link;
    else if (link)
        bpf_link__destroy(link);
    return kept;
}

static bool attach_to(struct program *program, const struct bpf_program *hook, const char *tracepoint)
{
    return keep_link(program, bpf_program__attach_raw_tracepoint(hook, tracepoint));
}

/* Each architecture has only some of them. */
static bool attach_family(struct program *program, const struct bpf_program *entry, const char *family)
{
    char name[64];
    snprintf(name, sizeof(name), "%s_exit", family);
    if (!attach_to(program, program->object->progs.on_family_exit, name))
        return errno == ENOENT;
    snprintf(name, sizeof(name), "%s_entry", family);
    return attach_to(program, entry, name);
}

/* A kernel that lacks one of these does no such work either. */
static bool attach_reclaim(struct program *program)
{
    static const char *const ends[][2] = {{"mm_vmscan_direct_reclaim_begin", "mm_vmscan_direct_reclaim_end"},
                                          {"mm_vmscan_memcg_reclaim_begin", "mm_vmscan_memcg_reclaim_end"},
                                          {"mm_vmscan_node_reclaim_begin", "mm_vmscan_node_reclaim_end"},
                                          {"mm_compaction_begin", "mm_compaction_end"}};
    const struct collector_bpf *object = program->object;
    for (size_t i = 0; i < sizeof(ends) / sizeof(*ends); i++) {
        if (!(attach_to(program, object->progs.on_reclaim_end, ends[i][1]) &&
              attach_to(program, object->progs.on_reclaim_begin, ends[i][0])) &&
            errno != ENOENT)
            return false;
    }
    return true;
}

/* Without that PMU, libbpf would define the probe in tracefs, where it could outlive us. */
static bool has_kprobes(void)
{
    return access("/sys/bus/event_source/devices/kprobe/type", R_OK) == 0;
}

static bool attach_kprobe(struct program *program)
{
    const struct bpf_program *probe = program->object->progs.on_finish_switch;
    return bpf_program__autoload(probe) &&
           (keep_link(program, bpf_program__attach_kprobe(probe, false, "finish_task_switch.isra.0")) ||
            keep_link(program, bpf_program__attach_kprobe(probe, false, "finish_task_switch")));
}

/* Disturbances only add to a gap, so a low one counts. The caches are warm here, unlike in a softirq. */
static uint64_t measure_hook_ns(struct collector_bpf *object)
{
    struct array gaps = {0};
    /* By default, this signal is ignored. */
    for (int i = 0; i < PROBE_COUNT && !raise(SIGURG); i++)
        values_add(&gaps, (double)__atomic_load_n(&object->bss->probe_ns, __ATOMIC_RELAXED));
    values_sort(&gaps);
    uint64_t ns = (uint64_t)values_quantile(&gaps, 0.25);
    array_deinit(&gaps);
    bpf_link__destroy(object->links.on_probe_entry);
    bpf_link__destroy(object->links.on_probe_exit);
    object->links.on_probe_entry = object->links.on_probe_exit = NULL;
    return ns;
}

static bool attach(struct program *program)
{
    struct collector_bpf *object = program->object;
    if (collector_bpf__attach(object))
        return false;
    object->bss->hook_ns = measure_hook_ns(object);
    if (!attach_to(program, object->progs.on_hotplug, "cpuhp_exit") && errno != ENOENT)
        return false;
#define ATTACH_FAMILY(name) attach_family(program, object->progs.on_##name, #name) &&
    bool is_attached = IRQ_FAMILIES(ATTACH_FAMILY) attach_reclaim(program);
    program->has_wait_stacks = is_attached && (object->links.on_return || attach_kprobe(program));
    /* Until now, every family was untraced. */
    object->bss->has_untraced_hardirqs = false;
    object->bss->has_wait_stacks = program->has_wait_stacks;
    return is_attached;
}

static void *map_array(const struct bpf_map *map)
{
    size_t size = (size_t)bpf_map__value_size(map) * bpf_map__max_entries(map);
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, bpf_map__fd(map), 0);
    return memory == MAP_FAILED ? NULL : memory;
}

static void prepare_locks(struct collector_bpf *object, const struct program_options *options, unsigned cpu_count)
{
    bool has_locks = options->settings.has_locks;
    struct bpf_program *const programs[] = {object->progs.on_lock_begin, object->progs.on_lock_begin_nested,
                                            object->progs.on_lock_end, object->progs.on_lock_end_nested,
                                            object->progs.look_at_owner};
    for (size_t i = 0; i < sizeof(programs) / sizeof(struct bpf_program *); i++)
        bpf_program__set_autoload(programs[i], has_locks);
    bpf_program__set_autoload(object->progs.delay_lock, has_locks && options->locks.delay_ns);
    object->rodata->lock_settings = options->locks;
    bpf_map__set_max_entries(object->maps.lock_cpus, has_locks ? cpu_count : 1);
    bpf_map__set_max_entries(object->maps.sleeping_waits, has_locks ? MAX_SLEEPING_WAITS : 1);
    bpf_map__set_max_entries(object->maps.owner_stacks, has_locks ? OWNER_STACK_COUNT : 1);
    bpf_map__set_max_entries(object->maps.lock_names, MAX_LOCK_FILTERS);
}

static void prepare_requests(struct program *program)
{
    struct collector_bpf *object = program->object;
    program->has_requests = object->rodata->settings.slow_request_ns && kernel_features()->has_tcp_hooks;
    struct bpf_program *const programs[] = {object->progs.on_tcp_arrival, object->progs.on_tcp_read,
                                            object->progs.on_tcp_send, object->progs.on_tcp_state,
                                            object->progs.add_existing_ports};
    for (size_t i = 0; i < sizeof(programs) / sizeof(struct bpf_program *); i++)
        bpf_program__set_autoload(programs[i], program->has_requests);
    if (program->has_requests)
        return;
    bpf_map__set_max_entries(object->maps.connections, 1);
    bpf_map__set_max_entries(object->maps.ports, 1);
}

static bool open_lock_maps(struct program *program, const struct program_options *options)
{
    const struct collector_bpf *object = program->object;
    for (size_t i = 0; i < options->locks.name_count; i++) {
        if (bpf_map_update_elem(bpf_map__fd(object->maps.lock_names), &options->lock_names[i], &(uint32_t){0}, BPF_ANY))
            return false;
    }
    return (program->lock_cpus = map_array(object->maps.lock_cpus)) &&
           (program->owner_stacks = map_array(object->maps.owner_stacks));
}

static bool open_logs(struct program *program)
{
    program->logs.pool = &program->object->bss->block_pool;
    logs_give_all_blocks(&program->logs);
    return (program->logs.entries = map_array(program->object->maps.logs));
}

bool program_load(struct program *program, const struct program_options *options, struct failure *failure)
{
    unsigned cpu_count = count_cpus("possible");
    *program = (struct program){.cpu_count = cpu_count,
                                .logs.block_count =
                                    logs_block_count(cpu_count, count_cpus("present"), options->settings.has_locks)};
    if (access(KERNEL_BTF, R_OK) || !cpu_count)
        return fail(failure, "There is no " KERNEL_BTF ". Use a kernel with CONFIG_DEBUG_INFO_BTF, and mount /sys.");
    libbpf_set_print(print_log);
    struct collector_bpf *object = program->object = collector_bpf__open();
    if (!object)
        return explain(errno, failure);

    const struct kernel_features *kernel = kernel_features();
    object->rodata->settings = options->settings;
    object->rodata->settings.to_preempt_count = kernel->to_preempt_count;
    object->rodata->settings.to_softnet_data = kernel->to_softnet_data;
    prepare_locks(object, options, cpu_count);
    prepare_requests(program);
    describe_system_calls(&object->rodata->settings);
    bpf_map__set_max_entries(object->maps.cpus, cpu_count);
    bpf_map__set_max_entries(object->maps.rings, cpu_count * DUMP_CLASS_COUNT);
    bpf_map__set_max_entries(object->maps.logs, program->logs.block_count * BLOCK_ENTRIES);
    bpf_map__set_max_entries(object->maps.seeds, (unsigned)options->seed_count + 1);
    bpf_program__set_autoload(object->progs.on_return, kernel->has_sched_exit);
    bpf_program__set_autoload(object->progs.on_finish_switch, !kernel->has_sched_exit && has_kprobes());
    bpf_program__set_autoload(object->progs.look_at_wait, kernel->can_read_other_tasks);
    bool is_ready = !collector_bpf__load(object) && (program->cpus = map_array(object->maps.cpus)) &&
                    (program->open_wait = map_array(object->maps.open_waits)) && open_logs(program) &&
                    (!options->settings.has_locks || open_lock_maps(program, options)) && attach(program);
    if (!is_ready)
        return explain(errno, failure);
    /* libbpf has freed the kernel's BTF by now, but the heap would keep those megabytes. */
    malloc_trim(0);
    return true;
}

void program_unload(struct program *program)
{
    ARRAY_FOR_EACH (struct bpf_link *, link, &program->links)
        bpf_link__destroy(*link);
    array_deinit(&program->links);
    if (program->cpus)
        munmap(program->cpus, program->cpu_count * sizeof(*program->cpus));
    if (program->open_wait)
        munmap((void *)program->open_wait, sizeof(*program->open_wait));
    if (program->logs.entries)
        munmap(program->logs.entries, sizeof(struct entry) * BLOCK_ENTRIES * program->logs.block_count);
    if (program->lock_cpus)
        munmap(program->lock_cpus, program->cpu_count * sizeof(*program->lock_cpus));
    if (program->owner_stacks)
        munmap((void *)program->owner_stacks, OWNER_STACK_COUNT * sizeof(*program->owner_stacks));
    collector_bpf__destroy(program->object);
    *program = (struct program){0};
}

bool program_set_output(const struct program *program, unsigned cpu, unsigned size_class, int event)
{
    unsigned index = cpu * DUMP_CLASS_COUNT + size_class;
    return !bpf_map_update_elem(bpf_map__fd(program->object->maps.rings), &index, &event, BPF_ANY);
}

bool program_set_clock(const struct program *program, int event)
{
    return !ioctl(event, PERF_EVENT_IOC_SET_BPF, bpf_program__fd(program->object->progs.on_clock));
}

void program_attach_wanted_hooks(struct program *program)
{
    struct collector_bpf *object = program->object;
    if (program->has_packet_hooks || !__atomic_load_n(&object->bss->wants_packets, __ATOMIC_RELAXED))
        return;
    program->has_packet_hooks = true;
    object->bss->follows_packets = attach_to(program, object->progs.on_send, "net_dev_start_xmit") &&
                                   attach_to(program, object->progs.on_send, "netif_rx") &&
                                   attach_to(program, object->progs.on_receive, "netif_receive_skb");
}

bool program_begin_doze(const struct program *program)
{
    bool has_news = __atomic_exchange_n(&program->object->bss->has_news, false, __ATOMIC_RELAXED);
    __atomic_store_n(&program->object->bss->is_loader_dozing, !has_news, __ATOMIC_RELAXED);
    return !has_news;
}

void program_end_doze(const struct program *program)
{
    __atomic_store_n(&program->object->bss->is_loader_dozing, false, __ATOMIC_RELAXED);
}

bool program_has_living_targets(const struct program *program)
{
    return __atomic_load_n(&program->object->bss->living_count, __ATOMIC_RELAXED);
}

bool program_add_existing(const struct program *program, const struct array *seeds)
{
    ARRAY_FOR_EACH (const int, seed, seeds) {
        if (bpf_map_update_elem(bpf_map__fd(program->object->maps.seeds), seed, &(uint32_t){0}, BPF_ANY))
            return false;
    }
    return program_run_iterator(program->object->links.add_existing) &&
           (!program->has_requests || program_run_iterator(program->object->links.add_existing_ports));
}

bool program_run_iterator(const struct bpf_link *link)
{
    int iterator = bpf_iter_create(bpf_link__fd(link));
    if (iterator < 0)
        return false;
    ssize_t size;
    while ((size = read(iterator, &(char){0}, 1)) < 0 && errno == EAGAIN)
        continue;
    close(iterator);
    return size == 0;
}

void program_locate_code(const struct program *program, struct array *ranges)
{
    struct bpf_program *each;
    bpf_object__for_each_program(each, program->object->obj)
    {
        struct bpf_code code;
        locate_bpf_code(bpf_program__fd(each), &code);
        for (size_t i = 0; i < code.count; i++) {
            struct address_range *range = array_append(ranges, sizeof(*range));
            if (range)
                *range = (struct address_range){code.starts[i], code.starts[i] + code.sizes[i]};
        }
    }
}

void program_set_netfilter_code(const struct program *program, const struct address_range code[NETFILTER_RANGE_COUNT])
{
    memcpy(program->object->bss->netfilter_code, code, sizeof(program->object->bss->netfilter_code));
}

void program_start_at(const struct program *program, uint64_t time)
{
    program->object->data->start_time = time;
}

void program_end_at(const struct program *program, uint64_t time)
{
    program->object->data->end_time = time;
}

void program_cut_at(const struct program *program, uint64_t time)
{
    program->object->bss->cut_time = time;
}

void program_set_cgroup(const struct program *program, uint64_t id)
{
    program->object->bss->target_cgroup = id;
}

static uint64_t misses_of(const struct bpf_program *each)
{
    struct bpf_prog_info info = {0};
    if (bpf_program__autoload(each))
        bpf_obj_get_info_by_fd(bpf_program__fd(each), &info, &(__u32){sizeof(info)});
    return info.recursion_misses;
}

void program_count_lock_failures(const struct program *program, uint64_t failures[LOCK_FAILURE_COUNT])
{
    memset(failures, 0, LOCK_FAILURE_COUNT * sizeof(*failures));
    /* These come first, since the second program counts an event only after the first has missed it. */
    uint64_t misses = misses_of(program->object->progs.on_lock_begin);
    for (unsigned cpu = 0; cpu < program->cpu_count; cpu++) {
        const struct lock_cpu *locks = &program->lock_cpus[cpu];
        misses = saturating_difference(misses, locks->begins.taken_by_second);
        for (size_t failure = 0; failure < LOCK_FAILURE_COUNT; failure++)
            failures[failure] += locks->failures[failure];
    }
    failures[LOCK_FAILURE_TIME] += misses;
}

uint64_t program_request_misses(const struct program *program)
{
    /* A read makes up for an arrival that was missed. */
    return misses_of(program->object->progs.on_tcp_read) + misses_of(program->object->progs.on_tcp_send);
}

uint64_t program_misses(const struct program *program)
{
    const struct collector_bpf *object = program->object;
    const struct bpf_program *const exceptions[] = {
        /* Without these, a wait only lacks a stack, a cause or a delay, and a packet its origin. */
        object->progs.on_finish_switch, object->progs.on_waking, object->progs.delay_lock, object->progs.on_send,
        object->progs.on_receive, object->progs.on_migration, object->progs.on_reclaim_begin,
        object->progs.on_reclaim_end,
        /* The next switch makes up for these. */
        object->progs.on_rename, object->progs.on_exit_of_thread,
        /* These matter only to requests. */
        object->progs.on_tcp_arrival, object->progs.on_tcp_read, object->progs.on_tcp_send, object->progs.on_tcp_state,
        /* These are among the failures of locks. */
        object->progs.on_lock_begin, object->progs.on_lock_begin_nested, object->progs.on_lock_end,
        object->progs.on_lock_end_nested};
    uint64_t misses = 0;
    struct bpf_program *each;
    bpf_object__for_each_program(each, object->obj)
    {
        bool is_counting = true;
        for (size_t i = 0; i < sizeof(exceptions) / sizeof(struct bpf_program *); i++)
            is_counting &= each != exceptions[i];
        misses += is_counting ? misses_of(each) : 0;
    }
    return misses;
}
