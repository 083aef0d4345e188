/* Writes down who is to blame for a thread's waits, with the cgroups and limits that only this machine can name. */
#pragma once

#include "bpf/shared.h"
#include "decode/ownculprits.h"
#include "decode/ownformat.h"
#include "record/cgrouppaths.h"

/* A zeroed one is empty. It forgets what it has looked up after a while, since limits and tasks come and go. */
struct culprit_list {
    struct cgroup_paths cgroups;
    struct table limits;
    uint64_t forgets_at;
    unsigned char bytes[OWN_CULPRITS_SIZE];
};

void culprit_list_deinit(struct culprit_list *list);

/* Sets the record's culprits, which are valid until the next call. */
void culprit_list_fill(struct culprit_list *list, const struct identity *who, const struct amounts *amounts,
                       const struct culprits *culprits, struct own_record *record);

/* Of a hardirq that has a tracepoint of its own; NULL for any other source. */
const char *family_name(uint64_t source);
