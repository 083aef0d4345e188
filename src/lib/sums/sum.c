#include "sums/sum.h"

#include "base/saturate.h"
#include "model/locks.h"
#include "model/source.h"

/* Bucket numbers must be valid and strictly ascending, which also keeps their count within the array. */
bool sum_read_histogram(struct sum *sum)
{
    const struct own_record *record = &sum->record;
    size_t bucket_count = record->histogram_size / OWN_BUCKET_SIZE;
    uint64_t count = 0;
    for (size_t i = 0; i < bucket_count; i++) {
        const unsigned char *bytes = record->histogram + i * OWN_BUCKET_SIZE;
        if (bytes[0] >= HISTOGRAM_BUCKETS || (i && bytes[0] <= sum->buckets[i - 1].bucket) || !(bytes[1] | bytes[2]))
            return false;
        sum->buckets[i] = (struct histogram_count){bytes[0], bytes[1] | (uint32_t)bytes[2] << 8};
        count += sum->buckets[i].count;
    }
    sum->details.buckets = sum->buckets;
    sum->details.bucket_count = bucket_count;
    return count == (record->values[OWN_COUNT] > 1 ? record->values[OWN_COUNT] : 0);
}

static bool has_sound_times(const uint64_t *values)
{
    uint64_t length = values[OWN_END] - values[OWN_START];
    return values[OWN_NS] <= length && values[OWN_RUNNING_NS] <= length - values[OWN_NS] &&
           values[OWN_RUN_QUEUE_NS] <= values[OWN_NS] &&
           values[OWN_IO_NS] <= values[OWN_NS] - values[OWN_RUN_QUEUE_NS] &&
           values[OWN_THROTTLED_NS] <= values[OWN_RUN_QUEUE_NS] &&
           values[OWN_WAKEUP_NS] <= values[OWN_RUN_QUEUE_NS] - values[OWN_THROTTLED_NS];
}

static bool has_sound_culprits(const struct sum *sum)
{
    const uint64_t *values = sum->record.values;
    uint64_t held_ns = 0;
    uint64_t reclaim_ns = 0;
    struct text rest = sum_culprits(sum);
    for (struct own_culprit culprit; own_culprit_take(&rest, &culprit);) {
        saturating_add(&held_ns, culprit.role == OWN_HELD_CPU ? culprit.ns : 0);
        saturating_add(&reclaim_ns, culprit.role == OWN_RECLAIM ? culprit.ns : 0);
    }
    return !text_length(rest) && held_ns <= values[OWN_RUN_QUEUE_NS] && reclaim_ns <= values[OWN_RUNNING_NS];
}

struct own_culprit sum_culprit(const struct sum *sum, enum own_role role)
{
    struct text rest = sum_culprits(sum);
    for (struct own_culprit culprit; own_culprit_take(&rest, &culprit);) {
        if (culprit.role == role)
            return culprit;
    }
    return (struct own_culprit){0};
}

static bool has_sound_lengths(const uint64_t *values)
{
    uint64_t ns = values[OWN_NS];
    return values[OWN_COUNT] && values[OWN_MIN_NS] <= values[OWN_MAX_NS] && values[OWN_MAX_NS] <= ns &&
           (values[OWN_COUNT] > 1 || values[OWN_MAX_NS] == ns) && values[OWN_OWN_NS] <= ns &&
           values[OWN_UNHANDLED_NS] <= ns && values[OWN_UNHANDLED] <= values[OWN_COUNT];
}

static bool has_sound_lock_times(const uint64_t *values)
{
    return values[OWN_SPIN_NS] <= values[OWN_NS] && values[OWN_NET_SPIN_NS] <= values[OWN_SPIN_NS] &&
           values[OWN_SLEPT_NS] <= values[OWN_NS] - values[OWN_SPIN_NS];
}

static bool is_sound(struct sum *sum, const struct event *event)
{
    const uint64_t *values = sum->record.values;
    if (values[OWN_START] > values[OWN_END] || values[OWN_END] - values[OWN_START] > MAX_LENGTH_NS ||
        values[OWN_NS] > MAX_LENGTH_NS || values[OWN_COUNT] > MAX_COUNT || !vector_name(values[OWN_VECTOR]))
        return false;
    if (sum->kind == OWN_KIND_MACHINE || sum->kind == OWN_KIND_COUNTER)
        return true;
    if (values[OWN_END] > event->place.time)
        return false;
    if (sum->kind == OWN_KIND_TIMES)
        return has_sound_times(values) && has_sound_culprits(sum);
    if (sum->kind == OWN_KIND_WAKEUP)
        return values[OWN_RUN_QUEUE_NS] <= values[OWN_NS];
    return has_sound_lengths(values) && has_sound_lock_times(values) && sum_read_histogram(sum) &&
           values[OWN_NS] <= values[OWN_END] - values[OWN_START];
}

static void read_lock_wait(struct sum *sum, struct rows *rows)
{
    const uint64_t *values = sum->record.values;
    sum->wait = (struct lock_wait){
        .address = values[OWN_LOCK_ADDRESS],
        .kernel_stack = values[OWN_SITE],
        .total_ns = values[OWN_NS],
        .is_counted = true,
        .flags = (uint32_t)values[OWN_LOCK_FLAGS],
        .is_unfinished = sum_has_flag(sum, OWN_IS_OPEN | OWN_GOES_ON),
        .spin_ns = values[OWN_SPIN_NS],
        .slept_ns = values[OWN_SLEPT_NS],
    };
    sum->details.failed = sum_has_flag(sum, OWN_GAVE_UP) ? values[OWN_COUNT] : 0;
    sum->details.failed_ns = sum_has_flag(sum, OWN_GAVE_UP) ? values[OWN_NS] : 0;
    sum->span.wait = &sum->wait;
    sum->span.net_ns = values[OWN_NET_SPIN_NS];
    sum->span.row = rows_obtain_constant(rows, OFFCPU_LOCK, lock_type_name(sum->wait.flags));
}

void sum_cut_lock_wait(struct sum *sum, uint64_t from, uint64_t to)
{
    struct span *span = &sum->span;
    uint64_t *const times[] = {&span->net_ns, &sum->wait.total_ns, &sum->wait.spin_ns, &sum->wait.slept_ns,
                               &sum->details.failed_ns};
    for (size_t i = 0; i < sizeof(times) / sizeof(*times); i++)
        *times[i] = part_between(span, *times[i], from, to);
    span->end = at_most(span->end, to);
    span->place.time = at_most(span->place.time > from ? span->place.time : from, span->end);
    if (sum_has_flag(sum, OWN_GOES_ON))
        span->count = sum->details.failed = sum->details.failed_ns = 0;
}

enum sum_result sum_read(struct sum *sum, const struct event *event, const struct catalog *catalog, struct rows *rows)
{
    const struct own_layout *layout = event->info->own;
    if (own_event_is_for_requests(layout->event))
        return SUM_IS_UNKNOWN;
    const struct payload payload = {event->record->payload, event->record->payload_size, catalog->big_endian};
    if (!own_decode(layout, &payload, &sum->record))
        return SUM_IS_INVALID;
    const uint64_t *values = sum->record.values;
    if (layout->event == OWN_EVENT_STATUS || layout->event == OWN_EVENT_LOCK_STATUS)
        return SUM_IS_STATUS;
    bool is_counter = values[OWN_KIND] == OWN_KIND_COUNTER;
    bool has_own_event = values[OWN_KIND] == OWN_KIND_TIMES || values[OWN_KIND] >= OWN_KIND_LOCK;
    if ((layout->event == OWN_EVENT_SUM && has_own_event) ||
        (is_counter && own_counter_of(&sum->record) == MACHINE_COUNTER_COUNT))
        return SUM_IS_UNKNOWN;

    sum->kind = (enum own_kind)values[OWN_KIND];
    sum->has_stack = own_event_is_interval(layout->event);
    const struct thread *thread = event->thread;
    sum->details = (struct sum_details){is_counter ? FIRST_COUNTER + own_counter_of(&sum->record) : values[OWN_VECTOR],
                                        values[OWN_MIN_NS],
                                        values[OWN_MAX_NS],
                                        values[OWN_MAX_AT],
                                        thread->serves_interrupts ? 0 : values[OWN_OWN_NS],
                                        values[OWN_UNHANDLED],
                                        values[OWN_UNHANDLED_NS],
                                        NULL,
                                        0};
    if (!is_sound(sum, event))
        return SUM_IS_INVALID;
    /* An interrupt can come between the moment of a thread's end and the setting of that flag. */
    sum->is_after_end =
        sum_has_flag(sum, OWN_THREAD_HAS_ENDED) || (thread->ended_at && values[OWN_START] >= thread->ended_at);
    bool has_wall_time = event->place.tid > 0 && !sum->is_after_end;
    sum->span = (struct span){
        .type = SPAN_SUM,
        .sum = &sum->details,
        .place = {values[OWN_START], event->place.pid, event->place.tid, event->place.cpu},
        .end = values[OWN_END],
        .thread = thread,
        .stack_record = sum->has_stack ? event->ordinal : 0,
        .delays_thread = has_wall_time && (sum->kind == OWN_KIND_TIMES || !thread->serves_interrupts),
        .net_ns = values[OWN_NS],
        .count = values[OWN_COUNT],
    };
    if (sum->kind == OWN_KIND_LOCK)
        read_lock_wait(sum, rows);
    else if (sum->kind == OWN_KIND_HARDIRQ)
        sum->span.row = rows_obtain(rows, OFFCPU_HARDIRQ, sum->record.name, sum->record.name_length);
    else if (sum->kind == OWN_KIND_SOFTIRQ)
        sum->span.row = rows_obtain_constant(rows, OFFCPU_SOFTIRQ, vector_name(values[OWN_VECTOR]));
    else
        return SUM_IS_READ;
    return sum->span.row ? SUM_IS_READ : SUM_LACKS_MEMORY;
}

static enum activity activity_of_sleep(const struct sum *sum)
{
    if (sum_has_flag(sum, OWN_IS_FOR_LOCK))
        return ACTIVITY_LOCK_WAIT;
    return sum_has_flag(sum, OWN_IS_MUTEX)     ? ACTIVITY_MUTEX
           : sum_has_flag(sum, OWN_IS_BLOCKED) ? ACTIVITY_BLOCKED
                                               : ACTIVITY_SLEEP;
}

size_t sum_wait_parts(const struct sum *sum, struct span parts[MAX_WAIT_PARTS])
{
    const uint64_t *values = sum->record.values;
    const struct {
        enum activity activity;
        uint64_t ns;
    } amounts[MAX_WAIT_PARTS] = {
        {activity_of_sleep(sum), values[OWN_NS] - values[OWN_RUN_QUEUE_NS] - values[OWN_IO_NS]},
        {ACTIVITY_IO_WAIT, values[OWN_IO_NS]},
        {ACTIVITY_RUN_QUEUE, values[OWN_RUN_QUEUE_NS]},
    };
    size_t count = 0;
    for (size_t i = 0; i < MAX_WAIT_PARTS; i++) {
        if (!amounts[i].ns)
            continue;
        struct span *part = &parts[count++];
        *part = sum->span;
        part->type = SPAN_ACTIVITY;
        part->sum = NULL;
        part->activity = amounts[i].activity;
        part->net_ns = amounts[i].ns;
        part->call = part->activity == ACTIVITY_RUN_QUEUE ? CALL_UNKNOWN : sum_call(sum);
        if (!sum_is_one_wait(sum))
            continue;
        bool is_last = part->activity == ACTIVITY_RUN_QUEUE;
        *(is_last ? &part->place.time : &part->end) = sum->span.end - values[OWN_RUN_QUEUE_NS];
        part->is_throttled = is_last && values[OWN_THROTTLED_NS] > part->net_ns / 2;
        part->is_unfinished = sum_has_flag(sum, OWN_IS_OPEN) && part->end == sum->span.end;
    }
    return count;
}
