#include "reader/order.h"

struct held_record {
    uint64_t time;
    size_t offset;
};

struct held_records {
    struct array order;
    struct array bytes;
};

struct ordering {
    const struct recording *recording;
    const struct ordered_reader *reader;
    struct held_records held;
    struct held_records spare;
    uint64_t latest;
    uint64_t latest_before_round;
    enum walk_end end;
};

static bool hold(struct held_records *held, uint64_t time, const struct stored_record *record)
{
    void *copy = array_extend(&held->bytes, record->size, 1);
    struct held_record *place = copy ? array_append(&held->order, sizeof(*place)) : NULL;
    if (place) {
        memcpy(copy, record->start, record->size);
        *place = (struct held_record){time, held->bytes.count - record->size};
    }
    return place;
}

static int compare_held(const void *first_record, const void *second_record)
{
    const struct held_record *first = first_record;
    const struct held_record *second = second_record;
    int order = COMPARE(first->time, second->time);
    return order ? order : COMPARE(first->offset, second->offset);
}

static bool release_up_to(struct ordering *ordering, uint64_t time)
{
    struct held_records held = ordering->held;
    ordering->held = ordering->spare;
    array_sort(&held.order, sizeof(struct held_record), compare_held);
    bool has_memory = true;
    ARRAY_FOR_EACH (const struct held_record, each, &held.order) {
        struct bytes bytes = bytes_of((const char *)held.bytes.items + each->offset, held.bytes.count - each->offset);
        const struct stored_record record = take_stored_record(&bytes);
        has_memory = has_memory && (each->time <= time ? ordering->reader->take(ordering->reader->context, &record)
                                                       : hold(&ordering->held, each->time, &record));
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
        has_memory = hold(&ordering->held, sample.place.time, record);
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
    array_deinit(&ordering.held.order);
    array_deinit(&ordering.held.bytes);
    array_deinit(&ordering.spare.order);
    array_deinit(&ordering.spare.bytes);
    return ordering.end ? ordering.end : end;
}
