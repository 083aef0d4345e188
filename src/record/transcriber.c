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
    culprit_list_deinit(&transcriber->culprits);
    array_deinit(&transcriber->own_code.programs);
}

/* The traits are those of the thread's latest sleep, which can lie before the sum. */
static uint64_t flags_of_times(const struct amounts *amounts)
{
    uint64_t traits = amounts->source;
    if (traits & SLEEP_IS_FOR_KERNEL_LOCK)
        return OWN_IS_FOR_LOCK;
    if (amounts->ns == amounts->run_queue_ns)
        return 0;
    return (traits & SLEEP_CALL_BITS) << OWN_CALL_SHIFT | (traits & SLEEP_IS_BLOCKED ? OWN_IS_BLOCKED : 0) |
           (traits & SLEEP_LOOKS_LIKE_MUTEX ? OWN_IS_MUTEX : 0) |
           (traits & SLEEP_IS_PLAIN_FUTEX ? OWN_IS_PLAIN_FUTEX : 0);
}

static struct own_record record_of(const struct identity *who, const struct amounts *amounts,
                                   const char name[NAME_SIZE])
{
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
        record.name = family_name(amounts->source) ? family_name(amounts->source) : name;
        record.name_length = strnlen(record.name, NAME_SIZE);
    } else if (amounts->type == ENTRY_TIMES) {
        values[OWN_FLAGS] |= flags_of_times(amounts) | (who->flags & SERVES_TCP ? OWN_SERVES_TCP : 0);
        values[OWN_RUNNING_NS] = amounts->running_ns;
        values[OWN_RUN_QUEUE_NS] = amounts->run_queue_ns;
        values[OWN_IO_NS] = amounts->io_ns;
        values[OWN_THROTTLED_NS] = amounts->throttled_ns;
        values[OWN_WAKEUP_NS] = amounts->wakeup_ns;
    } else if (amounts->type == ENTRY_WAKEUP) {
        values[OWN_KIND] = OWN_KIND_WAKEUP;
        values[OWN_LOCK_ADDRESS] = amounts->source >> 32;
        values[OWN_RUN_QUEUE_NS] = amounts->run_queue_ns;
        values[OWN_FLAGS] |= amounts->was_free ? OWN_WAS_FREE : 0;
        values[OWN_WOKEN] = (uint32_t)amounts->source;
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

void transcribe_threadless(const struct transcriber *transcriber, enum own_event event, uint64_t time,
                           const struct own_record *record)
{
    transcriber->transcript.take_sample(transcriber->transcript.context,
                                        &(struct own_sample){{time, -1, -1, 0}, event, 1, .record = *record});
}

void transcribe_histogram(const struct entry *entry, unsigned char room[HISTOGRAM_SIZE], struct own_record *record)
{
    record->histogram = room;
    for (unsigned bucket = 0; entry->count > 1 && bucket < HISTOGRAM_BUCKETS; bucket++) {
        unsigned count = entry->histogram[bucket];
        if (!count)
            continue;
        memcpy(room + record->histogram_size, (unsigned char[]){bucket, count & 0xff, count >> 8}, OWN_BUCKET_SIZE);
        record->histogram_size += OWN_BUCKET_SIZE;
    }
}

static void send_sum(struct transcriber *transcriber, const struct offcpu_place *place, const struct entry *entry,
                     const struct lock_details *lock, uint64_t flags, const struct sample_stack *stack)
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

    unsigned char histogram[HISTOGRAM_SIZE];
    bool is_times = entry->amounts.type == ENTRY_TIMES;
    if (is_times)
        culprit_list_fill(&transcriber->culprits, &entry->who, &entry->amounts, &entry->culprits, &record);
    else
        transcribe_histogram(entry, histogram, &record);
    enum own_event event = lock ? OWN_EVENT_LOCKS : stack ? OWN_EVENT_WAIT : is_times ? OWN_EVENT_TIMES : OWN_EVENT_SUM;
    struct own_sample sample = {*place, event, entry->amounts.ns, entry->who.cgroup, .record = record};
    struct frame_room room;
    if (lock)
        sample.stack = stack_of(transcriber, lock->frames, WAITER_FRAMES, &room);
    if (stack)
        sample.stack = *stack;
    send(transcriber, &sample, lock);
}

void transcribe_open(struct transcriber *transcriber, const struct offcpu_place *place, const struct entry *entry,
                     const struct lock_details *lock, const struct sample_stack *stack)
{
    send_sum(transcriber, place, entry, lock, OWN_IS_OPEN, stack);
}

static enum own_event event_of_sample(enum entry_type type)
{
    return type == ENTRY_LOCK ? OWN_EVENT_LOCK : type == ENTRY_WAKEUP ? OWN_EVENT_WAKEUP : (enum own_event)type;
}

static void send_ring_sample(struct transcriber *transcriber, const struct collected *collected)
{
    const struct ring_sample *sample = collected->sample;
    struct sample_stack stack = sample->stack;
    struct frame_room room;
    union {
        struct stacked_lock_wait lock_wait;
        struct stacked_wait wait;
    } payload;
    const struct stacked_interval *interval = &payload.wait.interval;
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
                             event_of_sample(interval->amounts.type),
                             interval->amounts.ns + interval->carried_ns,
                             interval->who.cgroup,
                             record_of(&interval->who, &interval->amounts, interval->name),
                             stack};
    own.record.values[OWN_FLAGS] |= interval->choice == IS_DRAWN   ? OWN_IS_DRAWN
                                    : interval->choice == IS_EXTRA ? OWN_IS_EXTRA
                                                                   : 0;
    if (interval->amounts.type == ENTRY_TIMES)
        culprit_list_fill(&transcriber->culprits, &interval->who, &interval->amounts, &payload.wait.culprits,
                          &own.record);
    send(transcriber, &own, is_lock ? &payload.lock_wait.lock : NULL);
}

void transcribe(void *context, const struct collected *collected)
{
    struct transcriber *transcriber = context;
    const struct transcript *transcript = &transcriber->transcript;
    const struct entry *entry = collected->entry;
    const struct offcpu_place place = {collected->time, entry ? entry->who.pid : 0, entry ? entry->who.tid : 0,
                                       collected->cpu};
    if (entry && entry->amounts.type < ENTRY_FORKED)
        send_sum(transcriber, &place, entry, collected->lock, 0, NULL);
    else if (entry && entry->amounts.type == ENTRY_REQUESTS)
        transcribe_requests(transcriber, collected->time, entry, 0);
    else if (entry)
        transcript->take_announcement(transcript->context, &place, entry);
    else if (collected->sample)
        send_ring_sample(transcriber, collected);
    else if (collected->record->type == PERF_RECORD_LOST)
        transcriber->lost_samples += ((const uint64_t *)(collected->record + 1))[1];
    else
        transcript->take_record(transcript->context, &place, collected->record);
}
