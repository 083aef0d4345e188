/* The records of a file that change what code is where, in the order of time. */
#pragma once

#include "base/texts.h"
#include "perfdata/heldrecords.h"
#include "perfdata/mapping.h"
#include "perfdata/recording.h"

/* A zeroed one is empty. */
struct changes {
    const struct recording *recording;
    struct held_records held;
    struct texts paths;
    struct table listed_ids; /* of the header, by path */
    bool out_of_memory;
};

/* Valid only during the call that passes it. */
struct change {
    uint64_t time;
    struct stored_record record;
    /* Of a process. Its path is NULL for any other record. It has the header's build ID if that is sure. */
    struct mapping mapping;
    /* Of a fork, or with a parent of 0 of an exec. Else 0. */
    int32_t pid;
    int32_t parent_pid;
};

enum walk_end changes_read(struct changes *changes, const struct recording *recording);
void changes_deinit(struct changes *changes);

void changes_visit(struct changes *changes, void (*visit)(void *context, const struct change *change), void *context);
/* NULL unless the header has just one for that path. */
const struct build_id *changes_listed_id(struct changes *changes, const char *path);
