/* Copies of records, to be put into the order of time. */
#pragma once

#include "perfdata/walk.h"

struct held_record {
    uint64_t time;
    size_t offset;
};

/* A zeroed one is empty. */
struct held_records {
    struct array order; /* of struct held_record */
    struct array bytes;
};

void held_records_deinit(struct held_records *held);

/* Returns false when out of memory. */
bool held_records_add(struct held_records *held, uint64_t time, const struct stored_record *record);
/* Records of one time keep their order. */
void held_records_sort(struct held_records *held);
/* Valid until the next is added. */
struct stored_record held_records_read(const struct held_records *held, const struct held_record *place);
