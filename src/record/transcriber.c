#include "record/transcriber.h"

#include "base/saturate.h"
#include "model/locks.h"

#include <inttypes.h>
#include <string.h>

_Static_assert((int)ENTRY_SOFTIRQ == OWN_KIND_SOFTIRQ && (int)ENTRY_HARDIRQ == OWN_KIND_HARDIRQ &&
                   (int)ENTRY_TIMES == OWN_KIND_TIMES,
               "an entry's type is written as its kind");

void transcriber_deinit(struct transcriber *transcriber)
{
    table_deinit(&transcriber->machine.cpus);
    array_deinit(&transcriber->own_code.programs);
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
                                },
                                .name = ""};
    uint64_t *values = record.values;
    if (amounts->type == ENTRY_HARDIRQ) {
        values[OWN_UNHANDLED] = amounts->unhandled;
        values[OWN_UNHANDLED_NS] = amounts->unhandled_ns;
        record.name = amounts->source < FAMILY_COUNT ? families[amounts->source] : name;
        record.name_length = strnlen(record.name, NAME_SIZE);
    } else if (amounts->type == ENTRY_TIMES) {
        values[OWN_FLAGS] |= amounts->source == WAITS_FOR_LOCK ? OWN_IS_FOR_LOCK : 0;
        values[OWN_RUNNING_NS] = amounts->running_ns;
        values[OWN_RUN_QUEUE_NS] = amounts->run_queue_ns;
        values[OWN_IO_NS] = amounts->io_ns;
        values[OWN_THROTTLED_NS] = amounts->throttled_ns;
        values[OWN_WAKEUP_NS] = amounts->wakeup_ns;
    } else if (amounts->type == ENTRY_LOCK) {
        values[OWN_KIND] = OWN_KIND_LOCK;
        values[OWN_FLAGS] |= amounts->unhandled ? OWN_GAVE_UP : 0;
        /* A snapshot can catch a wait half way through a change. */
        values[OWN_SPIN_NS] = at_most(amounts->spin_ns, amounts->ns);
        values[OWN_NET_SPIN_NS] = at_most(amounts->net_spin_ns, values[OWN_SPIN_NS]);
        values[OWN_SLEPT_NS] = at_most(amounts->slept_ns, amounts->ns - values[OWN_SPIN_NS]);
    } else {
        values[OWN_VECTOR] = amounts->source;
        values[OWN_OWN_NS] = amounts->own_ns;
    }
    return record;
}

static struct sample_stack stack_of(struct transcriber *transcriber, const __u64 *frames, size_t size,
                                    struct frame_room *room)
{
    struct sample_stack stack = {PERF_RECORD_MISC_KERNEL, .kernel_frames = (const uint64_t *)frames};
    while (stack.kernel_frame_count < size && frames[stack.kernel_frame_count])
        stack.kernel_frame_count++;
    drop_own_frames(&transcriber->own_code, &stack, room);
    return stack;
}

static void name_lock(const struct transcriber *transcriber, const struct lock_details *lock, char name[OWN_MAX_NAME])
{
    uint64_t offset = 0;
    const char *variable =
        *lock->name.text ? "" : kernel_symbols_find(&transcriber->locks->variables, lock->address, &offset);
    if (*variable && is_in_variable(variable, offset))
        snprintf(name, OWN_MAX_NAME, offset ? "%s+0x%" PRIx64 : "%s", variable, offset);
    else
        snprintf(name, OWN_MAX_NAME, "%.*s", NAME_SIZE, lock->name.text);
}

/* `lock` is NULL unless it is a lock wait. */
static void send(struct transcriber *transcriber, struct own_sample *sample, const struct lock_details *lock)
{
    struct own_record *record = &sample->record;
    char name[OWN_MAX_NAME];
    struct frame_room room;
    if (lock) {
        const struct sample_stack owner = stack_of(transcriber, lock->owner_frames, OWNER_FRAMES, &room);
        name_lock(transcriber, lock, name);
        record->name = name;
        record->name_length = strlen(name);
        record->values[OWN_LOCK_ADDRESS] = lock->address;
        record->values[OWN_LOCK_FLAGS] = lock->flags;
        record->values[OWN_SITE] = lock->site;
        record->values[OWN_OWNER] = (uint32_t)lock->owner_tid;
        record->owner_stack = (const unsigned char *)owner.kernel_frames;
        record->owner_stack_size = owner.kernel_frame_count * sizeof(*owner.kernel_frames);
    }
    transcriber->softirq_ns += record->values[OWN_KIND] == OWN_KIND_SOFTIRQ ? record->values[OWN_NS] : 0;
    transcriber->transcript.take_sample(transcriber->transcript.context, sample);
    record->name = NULL;
    record->owner_stack = NULL;
}

static void send_sum(struct transcriber *transcriber, const struct offcpu_place *place, const struct entry *entry,
                     const struct lock_details *lock, uint64_t flags)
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
    enum own_event event = lock                                 ? OWN_EVENT_LOCKS
                           : entry->amounts.type == ENTRY_TIMES ? OWN_EVENT_TIMES
                                                                : OWN_EVENT_SUM;
    struct own_sample sample = {*place, event, entry->amounts.ns, entry->who.cgroup, .record = record};
    struct frame_room room;
    if (lock)
        sample.stack = stack_of(transcriber, lock->frames, WAITER_FRAMES, &room);
    send(transcriber, &sample, lock);
}

static void send_ring_sample(struct transcriber *transcriber, const struct collected *collected)
{
    const struct ring_sample *sample = collected->sample;
    struct sample_stack stack = sample->stack;
    struct frame_room room;
    struct stacked_lock_wait payload;
    const struct stacked_interval *interval = &payload.interval;
    if (sample->ticks) {
        fold_own_frames(&transcriber->own_code, &stack, &room);
        transcriber->transcript.take_tick(
            transcriber->transcript.context,
            &(struct offcpu_place){collected->time, sample->pid, sample->tid, collected->cpu},
            sample->ticks * ring_clock_period(&transcriber->rings->options), &stack);
        return;
    }
    memcpy(&payload, sample->payload, at_most(sample->payload_size, sizeof(payload)));
    drop_own_frames(&transcriber->own_code, &stack, &room);
    bool is_lock = interval->amounts.type == ENTRY_LOCK;
    struct own_sample own = {{collected->time, interval->who.pid, interval->who.tid, collected->cpu},
                             is_lock ? OWN_EVENT_LOCK : (enum own_event)interval->amounts.type,
                             interval->amounts.ns + interval->carried_ns,
                             interval->who.cgroup,
                             record_of(&interval->who, &interval->amounts, interval->name),
                             stack};
    own.record.values[OWN_FLAGS] |= interval->choice == IS_DRAWN   ? OWN_IS_DRAWN
                                    : interval->choice == IS_EXTRA ? OWN_IS_EXTRA
                                                                   : 0;
    send(transcriber, &own, is_lock ? &payload.lock : NULL);
}

void transcribe(void *context, const struct collected *collected)
{
    struct transcriber *transcriber = context;
    const struct transcript *transcript = &transcriber->transcript;
    const struct entry *entry = collected->entry;
    const struct offcpu_place place = {collected->time, entry ? entry->who.pid : 0, entry ? entry->who.tid : 0,
                                       collected->cpu};
    if (entry && entry->amounts.type < ENTRY_FORKED)
        send_sum(transcriber, &place, entry, collected->lock, 0);
    else if (entry)
        transcript->take_announcement(transcript->context, &place, entry);
    else if (collected->sample)
        send_ring_sample(transcriber, collected);
    else if (collected->record->type == PERF_RECORD_LOST)
        transcriber->lost_samples += ((const uint64_t *)(collected->record + 1))[1];
    else
        transcript->take_record(transcript->context, &place, collected->record);
}

/* With -C, a thread is a target only once it has run there. */
static bool has_wall_time(const struct transcriber *transcriber, const struct followed_thread *thread)
{
    return !(thread->who.flags & (HAS_ENDED | AWAITS_EXEC)) &&
           (thread->who.flags & IS_ANNOUNCED || !transcriber->rings->misses_cpus);
}

/* Before a child's name and mappings, since readers give it those of its parent. */
static void transcribe_parents(struct transcriber *transcriber, const struct snapshot *snapshot)
{
    struct leader {
        uint64_t pid;
        const char *name;
    };
    struct table leaders = {0};
    ARRAY_FOR_EACH (const struct followed_thread, thread, &snapshot->threads) {
        bool is_leader = thread->who.tid == thread->who.pid && has_wall_time(transcriber, thread);
        struct leader *leader =
            is_leader ? TABLE_OBTAIN(&leaders, struct leader, &(uint64_t){(uint32_t)thread->who.pid}) : NULL;
        if (leader)
            leader->name = thread->name;
    }
    ARRAY_FOR_EACH (const struct followed_thread, thread, &snapshot->threads) {
        const struct leader *parent = table_find(&leaders, &(uint64_t){(uint32_t)thread->parent_pid});
        if (parent && thread->who.tid == thread->who.pid && has_wall_time(transcriber, thread) &&
            strncmp(parent->name, thread->name, COMM_SIZE) == 0)
            transcriber->transcript.take_parent(transcriber->transcript.context, thread->who.pid, thread->parent_pid);
    }
    table_deinit(&leaders);
}

size_t transcribe_threads(struct transcriber *transcriber, const struct snapshot *snapshot)
{
    size_t count = 0;
    if (transcriber->transcript.take_parent)
        transcribe_parents(transcriber, snapshot);
    ARRAY_FOR_EACH (const struct followed_thread, thread, &snapshot->threads) {
        if (!has_wall_time(transcriber, thread))
            continue;
        transcriber->transcript.take_thread(transcriber->transcript.context,
                                            &(struct offcpu_place){0, thread->who.pid, thread->who.tid, 0},
                                            thread->name);
        count++;
    }
    return count;
}

static void send_open_time(struct transcriber *transcriber, const struct followed_thread *thread, uint64_t end)
{
    uint64_t first_start = transcriber->first_start;
    uint64_t start = thread->since > first_start ? thread->since : first_start;
    bool is_running = thread->activity == IS_RUNNING;
    uint32_t cpu = thread->cpu < transcriber->program->cpu_count ? thread->cpu : 0;
    if (!has_wall_time(transcriber, thread) || start >= end ||
        (is_running && !transcriber->program->cpus[cpu].is_recorded))
        return;

    struct entry entry = {.who = thread->who, .amounts = {.start = start, .end = end, .type = ENTRY_TIMES}};
    if (is_running) {
        entry.amounts.running_ns = end - start;
    } else {
        entry.count = 1;
        entry.amounts.ns = end - start;
        entry.amounts.source = thread->lock_depth ? WAITS_FOR_LOCK : 0;
    }
    if (!is_running && !thread->lock_depth) {
        uint64_t woken_at = wait_woken_at(thread, start, end);
        entry.amounts.run_queue_ns = end - woken_at;
        entry.amounts.io_ns = thread->activity == IS_IN_IO_WAIT ? woken_at - start : 0;
    }
    const struct offcpu_place place = {end, thread->who.pid, thread->who.tid, cpu};
    transcriber->transcript.take_thread(transcriber->transcript.context, &place, thread->name);
    send_sum(transcriber, &place, &entry, NULL, OWN_IS_OPEN);
}

static void send_open_lock_wait(struct transcriber *transcriber, struct open_lock_wait wait, uint64_t end)
{
    const struct stacked_interval *interval = &wait.so_far.interval;
    if (interval->amounts.start >= end)
        return;
    advance_lock_wait(&wait, end, wait.claimed_ns);
    send_sum(transcriber,
             &(struct offcpu_place){interval->amounts.end, interval->who.pid, interval->who.tid, (uint32_t)wait.cpu},
             &(struct entry){.who = interval->who, .amounts = interval->amounts, .count = 1}, &wait.so_far.lock,
             OWN_IS_OPEN);
}

void transcribe_snapshot(struct transcriber *transcriber, const struct snapshot *snapshot, uint64_t end)
{
    ARRAY_FOR_EACH (const struct followed_thread, thread, &snapshot->threads)
        send_open_time(transcriber, thread, end);
    ARRAY_FOR_EACH (const struct open_lock_wait, wait, &snapshot->lock_waits)
        send_open_lock_wait(transcriber, *wait, end);
}
