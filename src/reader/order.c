#include "reader/order.h"

#include "perfdata/heldrecords.h"

struct ordering {
    const struct recording *recording;
    const struct ordered_reader *reader;
    struct held_records held;
    struct held_records spare;
    uint64_t latest;
    uint64_t latest_before_round;
    enum walk_end end;
};

static bool release_up_to(struct ordering *ordering, uint64_t time)
{
    struct held_records held = ordering->held;
    ordering->held = ordering->spare;
    held_records_sort(&held);
    bool has_memory = true;
    ARRAY_FOR_EACH (const struct held_record, each, &held.order) {
        const struct stored_record record = held_records_read(&held, each);
        has_memory = has_memory && (each->time <= time ? ordering->reader->take(ordering->reader->context, &record)
                                                       : held_records_add(&ordering->held, each->time, &record));
    }
    held.order.count = held.bytes.count = 0;
    ordering->spare = held;
    return has_memory;
}

static bool take_record(void *context, const struct stored_record *record)
{
    struct ordering *ordering = context;
    struct stored_sample sample;
    bool has_memory = true;
    if (record->type == RECORD_FINISHED_ROUND) {
        /* By now, every buffer has been read past what was the latest a round ago. */
        has_memory = !ordering->latest_before_round || release_up_to(ordering, ordering->latest_before_round);
        ordering->latest_before_round = ordering->latest;
    } else if (record->type >= RECORD_ATTRIBUTES || record->type == PERF_RECORD_CGROUP ||
               record->type == PERF_RECORD_LOST_SAMPLES) {
        has_memory = ordering->reader->take_early(ordering->reader->context, record);
    } else if (record->type == PERF_RECORD_SAMPLE ? read_sample(ordering->recording, record, &sample)
                                                  : read_place(ordering->recording, record, &sample.place)) {
        ordering->latest = sample.place.time > ordering->latest ? sample.place.time : ordering->latest;
        has_memory = held_records_add(&ordering->held, sample.place.time, record);
    } else {
        ordering->end = WALK_IS_DAMAGED;
    }
    ordering->end = has_memory ? ordering->end : WALK_LACKS_MEMORY;
    return !ordering->end;
}

enum walk_end read_in_order(const struct recording *recording, const struct ordered_reader *reader)
{
    struct ordering ordering = {recording, .reader = reader};
    enum walk_end end = recording_walk(recording, take_record, &ordering);
    if (has_reached_end(end) && !release_up_to(&ordering, UINT64_MAX))
        end = WALK_LACKS_MEMORY;
    held_records_deinit(&ordering.held);
    held_records_deinit(&ordering.spare);
    return ordering.end ? ordering.end : end;
}
