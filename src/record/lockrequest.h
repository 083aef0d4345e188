/* The options about locks, which `record` and `top` share. */
#pragma once

#include "base/array.h"

#include <stdbool.h>
#include <stdint.h>

/* clang-format off */
#define LOCK_USAGE \
    "  -Y, --type-filter LIST  only these types of locks, such as mutex,rwsem:W\n" \
    "  -L, --lock-filter LIST  only these locks, such as tasklist_lock,rq_lock,&task_struct or an address\n" \
    "  -J, --inject-delay TIME@LOCK  hold a global lock up to 10ms longer after each wait; can stall the machine\n"
/* clang-format on */

/* A zeroed one asks for nothing. */
struct lock_request {
    bool is_wanted;
    uint64_t types;     /* a bit for each value of a lock's flags; 0 for all */
    struct array locks; /* of char *, which are its own */
    const char *delayed_lock;
    uint64_t delay_ns;
};

/* For 'Y', 'L' and 'J'. Prints the error and returns false about a bad value. */
bool lock_request_take(struct lock_request *request, int option, const char *value);
void lock_request_deinit(struct lock_request *request);

static inline bool lock_request_filters(const struct lock_request *request)
{
    return request->types || request->locks.count;
}

/* Whether the kernel's program gives locks this name. Any other is that of a global variable. */
bool is_collectors_lock_name(const char *name);
