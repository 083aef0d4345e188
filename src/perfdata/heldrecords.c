#include "perfdata/heldrecords.h"

void held_records_deinit(struct held_records *held)
{
    array_deinit(&held->order);
    array_deinit(&held->bytes);
}

bool held_records_add(struct held_records *held, uint64_t time, const struct stored_record *record)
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

void held_records_sort(struct held_records *held)
{
    array_sort(&held->order, sizeof(struct held_record), compare_held);
}

struct stored_record held_records_read(const struct held_records *held, const struct held_record *place)
{
    struct bytes bytes = bytes_of((const char *)held->bytes.items + place->offset, held->bytes.count - place->offset);
    return take_stored_record(&bytes);
}
