/* Who or what is to blame for a wait. */
#pragma once

#include "base/texts.h"

#define OUTSIDER_NAME "(outside)"

enum blame_reason {
    BLAME_RUN_QUEUE,
    BLAME_MUTEX,
    BLAME_WAKEUP,
    BLAME_MEMORY,
    BLAME_UPSTREAM,
};

/* A task, a limit or an interrupt. What is unknown is NULL or 0. Equal texts have the same address. */
struct culprit_key {
    const char *comm;
    const char *cgroup;
    const char *name; /* of what is no task */
    int32_t pid;
    int32_t tid;
    uint64_t reason;
};

struct culprit {
    struct culprit_key key;
    const char *frame; /* above the wait's in a stack, such as "[behind] gzip"; NULL if nobody is known */
};

/* Equal culprits have the same address. Returns NULL when out of memory. */
const struct culprit *culprits_obtain(struct table *culprits, struct texts *texts, const struct culprit_key *key);

static inline bool culprit_is_known(const struct culprit_key *key)
{
    return key->comm || key->name || key->tid;
}
