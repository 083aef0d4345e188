/* Build IDs, as a recording has them. */
#pragma once

#include "perfdata/walk.h"

/* The kernel records no more. */
#define BUILD_ID_SIZE 20

/* In hexadecimal, and empty if there is none */
struct build_id {
    char text[2 * BUILD_ID_SIZE + 1];
};

void build_id_from_bytes(struct build_id *id, const unsigned char *bytes, size_t size);
/* Returns their number. */
size_t build_id_to_bytes(const struct build_id *id, unsigned char bytes[BUILD_ID_SIZE]);

static inline bool is_same_build(const struct build_id *first, const struct build_id *second)
{
    return strcmp(first->text, second->text) == 0;
}

/* Takes a record of the header's list, or of a pipe. Returns the path that it is for, or NULL. */
const char *read_listed_build_id(const struct stored_record *record, struct build_id *id);
