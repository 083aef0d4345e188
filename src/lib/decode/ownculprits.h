/* The list in a wait's field `culprits`. Each names its culprit in full, so that no record needs an earlier one. */
#pragma once

#include "base/cursor.h"

#include <stdint.h>

/* Files store these numbers. */
enum own_role {
    OWN_HELD_CPU = 1,
    OWN_QUOTA,
    OWN_MUTEX, /* only its hash, as the tid */
    OWN_MEMORY_LIMIT,
    OWN_RECLAIM, /* only the running time that went to it */
    OWN_WOKE_BY_INTERRUPT,
    OWN_WOKE_BY_TASK, /* these two come last in a list */
    OWN_NET_RX,       /* only the time that it took on the CPU that was waited for, whoever held that */
};

struct own_culprit {
    enum own_role role;
    int32_t pid;
    int32_t tid; /* of a task; 0 for one outside the recorder's PID namespace */
    uint64_t ns;
    uint32_t step_us; /* the most that one draw of lots has given to it; 0 if `ns` is exact */
    struct text name;
    struct text cgroup;
};

#define OWN_MAX_CULPRITS 12
#define OWN_MAX_CULPRIT_NAME 47
#define OWN_MAX_CGROUP 255
#define OWN_CULPRIT_NUMBERS_SIZE 23
#define OWN_CULPRITS_SIZE                                                                                              \
    ((size_t)OWN_MAX_CULPRITS * (OWN_CULPRIT_NUMBERS_SIZE + OWN_MAX_CULPRIT_NAME + OWN_MAX_CGROUP))

/* Returns the new end. A path that is too long is left out, since a part of it would name another cgroup. */
unsigned char *own_culprit_append(unsigned char *end, const struct own_culprit *culprit);
/* Takes the first off the list. Returns false if no whole one is left. */
bool own_culprit_take(struct text *list, struct own_culprit *culprit);
