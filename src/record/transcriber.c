#include "record/transcriber.h"

#include "decode/frames.h"

#include <string.h>

/* Our program, and the kernel's way from the tracepoint to it, are at most this deep. */
#define MAX_OWN_FRAMES 6

_Static_assert((int)ENTRY_SOFTIRQ == OWN_KIND_SOFTIRQ && (int)ENTRY_HARDIRQ == OWN_KIND_HARDIRQ &&
                   (int)ENTRY_TIMES == OWN_KIND_TIMES,
               "an entry's type is written as its kind");

static const struct sample_stack no_stack;

void transcriber_deinit(struct transcriber *transcriber)
{
    tasks_deinit(&transcriber->tasks);
    table_deinit(&transcriber->machine.cpus);
}

static struct own_record record_of(const struct identity *who, const struct amounts *amounts,
                                   const char name[NAME_SIZE])
{
#define FAMILY_NAME(name) #name,
    static const char *const families[] = {IRQ_FAMILIES(FAMILY_NAME)};
    struct own_record record = {{
                                    [OWN_KIND] = amounts->type,
                                    [OWN_FLAGS] = who->flags & HAS_ENDED && who->tid ? OWN_THREAD_HAS_ENDED : 0,
                                    [OWN_START] = amounts->start,
                                    [OWN_END] = amounts->end,
                                    [OWN_NS] = amounts->ns,
                                    [OWN_UNHANDLED] = amounts->unhandled,
                                    [OWN_IO_NS] = amounts->io_ns,
                                    [OWN_RUNNING_NS] = amounts->running_ns,
                                },
                                .name = ""};
    if (amounts->type == ENTRY_HARDIRQ) {
        record.values[OWN_UNHANDLED_NS] = amounts->unhandled_ns;
        record.name = amounts->source < FAMILY_COUNT ? families[amounts->source] : name;
        record.name_length = strnlen(record.name, NAME_SIZE);
    } else if (amounts->type == ENTRY_TIMES) {
        record.values[OWN_RUN_QUEUE_NS] = amounts->run_queue_ns;
        record.values[OWN_THROTTLED_NS] = amounts->throttled_ns;
        record.values[OWN_WAKEUP_NS] = amounts->wakeup_ns;
    } else {
        record.values[OWN_VECTOR] = amounts->source;
        record.values[OWN_OWN_NS] = amounts->own_ns;
    }
    return record;
}

static void write_for_thread(struct transcriber *transcriber, const struct offcpu_place *place, enum own_event event,
                             uint64_t period, const struct identity *who, const struct own_record *record,
                             const struct sample_stack *stack)
{
    transcriber->softirq_ns += record->values[OWN_KIND] == OWN_KIND_SOFTIRQ ? record->values[OWN_NS] : 0;
    tasks_name_cgroup(&transcriber->tasks, who);
    write_own_sample(transcriber->writer, place, event, period, who->cgroup, record, stack);
}

static void write_sum(struct transcriber *transcriber, const struct offcpu_place *place, const struct entry *entry,
                      uint64_t flags)
{
    struct own_record record = record_of(&entry->who, &entry->amounts, entry->name);
    record.values[OWN_FLAGS] |= flags;
    record.values[OWN_COUNT] = entry->count;
    /* With many threads, most sums are of one interval, and what that implies would be a good part of the file. */
    if (entry->count > 1) {
        record.values[OWN_MIN_NS] = entry->min_ns;
        record.values[OWN_MAX_NS] = entry->max_ns;
        record.values[OWN_MAX_AT] = entry->max_at;
    }

    unsigned char histogram[HISTOGRAM_BUCKETS * OWN_BUCKET_SIZE];
    record.histogram = histogram;
    for (unsigned bucket = 0; entry->count > 1 && bucket < HISTOGRAM_BUCKETS; bucket++) {
        unsigned count = entry->histogram[bucket];
        if (!count)
            continue;
        memcpy(histogram + record.histogram_size, (unsigned char[]){bucket, count & 0xff, count >> 8}, OWN_BUCKET_SIZE);
        record.histogram_size += OWN_BUCKET_SIZE;
    }
    enum own_event event = entry->amounts.type == ENTRY_TIMES ? OWN_EVENT_TIMES : OWN_EVENT_SUM;
    write_for_thread(transcriber, place, event, entry->amounts.ns, &entry->who, &record, &no_stack);
}

/* In the order of RING_SAMPLE_TYPE. */
struct kernel_sample {
    struct perf_event_header header;
    uint64_t address;
    int32_t pid;
    int32_t tid;
    uint64_t time;
    uint64_t period;
    uint64_t chain_size;
    uint64_t chain[];
};

/* Returns the payload, which starts with its size. */
static const uint32_t *read_stack(const struct kernel_sample *sample, uint64_t register_mask,
                                  struct sample_stack *stack)
{
    bool has_frames = sample->chain_size && *sample->chain == PERF_CONTEXT_KERNEL;
    const uint32_t *raw = (const uint32_t *)(sample->chain + sample->chain_size);
    const uint64_t *registers = (const uint64_t *)((const char *)(raw + 1) + *raw);
    size_t register_count = 1 + (*registers ? (size_t)__builtin_popcountll(register_mask) : 0);
    const uint64_t *dump = registers + register_count;
    *stack = (struct sample_stack){
        .mode = sample->header.misc & PERF_RECORD_MISC_CPUMODE_MASK,
        .address = sample->address,
        .kernel_frames = sample->chain + 1,
        .kernel_frame_count = has_frames ? sample->chain_size - 1 : 0,
        .registers = registers,
        .register_count = register_count,
        .bytes = dump + 1,
        /* The kernel could read only this much of it. The rest is what the ring held before. */
        .size = *dump ? dump[1 + *dump / sizeof(*dump)] : 0,
    };
    return raw;
}

static void drop_own_frames(const struct kernel_symbols *symbols, struct sample_stack *stack)
{
    static const char *const own[] = {"bpf_trace_run*", "__bpf_trace_*", "__traceiter_*", NULL};
    size_t dropped = 0;
    for (size_t i = 0; i < MAX_OWN_FRAMES && i + 1 < stack->kernel_frame_count; i++) {
        const char *name = kernel_symbols_find(symbols, stack->kernel_frames[i]);
        if (is_one_of(name, own))
            dropped = i + 1;
        else if (dropped)
            break;
    }
    stack->kernel_frames += dropped;
    stack->kernel_frame_count -= dropped;
    if (stack->kernel_frame_count)
        stack->address = *stack->kernel_frames;
}

static void write_sample(struct transcriber *transcriber, const struct collected *collected)
{
    const struct kernel_sample *sample = (const struct kernel_sample *)collected->record;
    struct file_description *description = &transcriber->writer->description;
    struct sample_stack stack;
    const uint32_t *raw = read_stack(sample, description->clock.sample_regs_user, &stack);
    struct stacked_interval interval;
    if (*raw < sizeof(interval)) {
        write_clock_sample(transcriber->writer,
                           &(struct offcpu_place){collected->time, sample->pid, sample->tid, collected->cpu},
                           sample->period, &stack);
        return;
    }
    memcpy(&interval, raw + 1, sizeof(interval));
    drop_own_frames(&description->symbols, &stack);
    struct own_record record = record_of(&interval.who, &interval.amounts, interval.name);
    record.values[OWN_FLAGS] |= interval.choice == IS_DRAWN   ? OWN_IS_DRAWN
                                : interval.choice == IS_EXTRA ? OWN_IS_EXTRA
                                                              : 0;
    const struct offcpu_place place = {collected->time, interval.who.pid, interval.who.tid, collected->cpu};
    write_for_thread(transcriber, &place, (enum own_event)interval.amounts.type,
                     interval.amounts.ns + interval.carried_ns, &interval.who, &record, &stack);
}

void transcribe(void *context, const struct collected *collected)
{
    struct transcriber *transcriber = context;
    const struct entry *entry = collected->entry;
    const struct offcpu_place place = {collected->time, entry ? entry->who.pid : 0, entry ? entry->who.tid : 0,
                                       collected->cpu};
    if (entry && entry->amounts.type < ENTRY_FORKED)
        write_sum(transcriber, &place, entry, 0);
    else if (entry)
        tasks_take_announcement(&transcriber->tasks, &place, entry);
    else if (collected->record->type == PERF_RECORD_SAMPLE)
        write_sample(transcriber, collected);
    else if (collected->record->type == PERF_RECORD_LOST)
        transcriber->lost_samples += ((const uint64_t *)(collected->record + 1))[1];
    else
        tasks_take_record(&transcriber->tasks, &place, collected->record);
}

/* With -C, a thread is a target only once it has run there. */
static bool has_wall_time(const struct transcriber *transcriber, const struct followed_thread *thread)
{
    return !(thread->who.flags & (HAS_ENDED | AWAITS_EXEC)) &&
           (thread->who.flags & IS_ANNOUNCED || !(transcriber->status_flags & OWN_MISSES_CPUS));
}

static void add_existing(void *context, const struct followed_thread *thread)
{
    struct transcriber *transcriber = context;
    if (has_wall_time(transcriber, thread))
        tasks_add_existing(&transcriber->tasks, &(struct offcpu_place){0, thread->who.pid, thread->who.tid, 0},
                           thread->name);
}

void transcribe_threads(struct transcriber *transcriber)
{
    program_visit_threads(transcriber->program, add_existing, transcriber);
}

static void add_open_time(void *context, const struct followed_thread *thread)
{
    struct transcriber *transcriber = context;
    const struct file_description *description = &transcriber->writer->description;
    uint64_t start = thread->since > description->start ? thread->since : description->start;
    uint64_t end = description->end;
    bool is_running = thread->activity == IS_RUNNING;
    uint32_t cpu = thread->cpu < transcriber->program->cpu_count ? thread->cpu : 0;
    if (!has_wall_time(transcriber, thread) || start >= end ||
        (is_running && !transcriber->program->cpus[cpu].is_recorded))
        return;

    struct entry entry = {.who = thread->who, .amounts = {.start = start, .end = end, .type = ENTRY_TIMES}};
    if (is_running) {
        entry.amounts.running_ns = end - start;
    } else {
        uint64_t woken_at = wait_woken_at(thread, start, end);
        entry.count = 1;
        entry.max_at = start;
        entry.amounts.ns = entry.min_ns = entry.max_ns = end - start;
        entry.amounts.run_queue_ns = end - woken_at;
        entry.amounts.io_ns = thread->activity == IS_IN_IO_WAIT ? woken_at - start : 0;
    }
    const struct offcpu_place place = {end, thread->who.pid, thread->who.tid, cpu};
    tasks_add_existing(&transcriber->tasks, &place, thread->name);
    write_sum(transcriber, &place, &entry, OWN_IS_OPEN);
}

void transcribe_open_times(struct transcriber *transcriber)
{
    program_visit_threads(transcriber->program, add_open_time, transcriber);
}

void transcribe_totals(struct transcriber *transcriber, uint64_t time, uint64_t now, bool is_last)
{
    const struct file_description *description = &transcriber->writer->description;
    struct own_record status = {{
                                    [OWN_FORMAT_VERSION] = OWN_VERSION,
                                    [OWN_FLAGS] = transcriber->status_flags | (is_last ? OWN_IS_LAST : 0),
                                    [OWN_START] = description->start,
                                    [OWN_WALL_TIME] = description->wall_time,
                                    [OWN_LOST_SAMPLES] = transcriber->lost_samples,
                                    [OWN_SLOW_NS] = transcriber->slow_ns,
                                },
                                .name = ""};
    uint64_t *values = status.values;
    for (unsigned cpu = 0; cpu < transcriber->program->cpu_count; cpu++) {
        const struct cpu_state *state = &transcriber->program->cpus[cpu];
        values[OWN_LOST_THREADS] += state->lost_threads;
        for (unsigned kind = 0; kind < SAMPLER_COUNT; kind++) {
            uint64_t *highest = &values[OWN_SOFTIRQ_SLOW_NS + kind];
            *highest = *highest > transcriber->slow_ns ? *highest : transcriber->slow_ns;
            *highest =
                *highest > state->samplers[kind].highest_slow_ns ? *highest : state->samplers[kind].highest_slow_ns;
        }
    }
    transcriber->lost_threads = values[OWN_LOST_THREADS];
    write_own_sample(transcriber->writer, &(struct offcpu_place){time, -1, -1, 0}, OWN_EVENT_STATUS, 1, 0, &status,
                     &no_stack);

    bool is_first = !transcriber->machine.time;
    transcriber->lost_records +=
        write_machine_totals(&transcriber->machine, transcriber->program, transcriber->writer, time, now);
    uint64_t misses = program_misses(transcriber->program);
    if (!is_first && misses > transcriber->misses) {
        transcriber->lost_records += misses - transcriber->misses;
        write_loss(transcriber->writer, &(struct offcpu_place){time, -1, -1, 0}, misses - transcriber->misses);
    }
    transcriber->misses = misses;
}
