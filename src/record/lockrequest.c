#include "record/lockrequest.h"

#include "base/numbers.h"
#include "decode/frames.h"
#include "model/locks.h"
#include "os/errors.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MAX_DELAY_NS 10000000

/* The scheduler takes these with interrupts off, and every other thread needs it. */
static const char *const scheduler_locks[] = {"rq_lock",
                                              "runqueues",
                                              "sched_*",
                                              "scx_*",
                                              "def_root_domain",
                                              "def_rt_bandwidth",
                                              "root_task_group",
                                              "task_group_lock",
                                              "init_task",
                                              "hrtimer_bases",
                                              "stop_cpus_mutex",
                                              "cpu_stopper",
                                              NULL};

bool is_collectors_lock_name(const char *name)
{
    static const char *const names[] = {"&*", "mmap_lock", "rq_lock", "siglock", "zone_lock", NULL};
    return is_one_of(name, names);
}

static bool take_type(struct lock_request *request, const char *type)
{
    for (unsigned flags = 0; flags < LOCK_FLAG_VALUES; flags++)
        request->types |= (uint64_t)lock_type_matches(flags, type) << flags;
    return is_lock_type(type) || print_failure(type, LOCK_TYPE_HELP);
}

static bool take_lock(struct lock_request *request, const char *name)
{
    char **slot = array_append(&request->locks, sizeof(*slot));
    return (slot && (*slot = strdup(name))) || print_failure(name, "Out of memory.");
}

static bool take_list(struct lock_request *request, const char *list, bool (*take)(struct lock_request *, const char *))
{
    char *copy = strdup(list);
    bool is_taken = copy || print_failure(list, "Out of memory.");
    for (char *rest = copy, *item; is_taken && (item = strsep(&rest, ","));)
        is_taken = *item ? take(request, item) : print_failure(list, "A filter's list has an empty item.");
    free(copy);
    return is_taken;
}

static bool take_delay(struct lock_request *request, const char *value)
{
    char time[32];
    int length = (int)strcspn(value, "@");
    snprintf(time, sizeof(time), "%.*s", length, value);
    if (request->delayed_lock)
        return print_failure(value, "-J can delay only one lock at a time.");
    if (!value[length] || !value[length + 1] || !parse_duration(time, UINT64_MAX / 2, &request->delay_ns) ||
        !request->delay_ns)
        return print_failure(value, "-J takes TIME@LOCK, such as 500us@tasklist_lock.");
    request->delayed_lock = value + length + 1;
    if (request->delay_ns > MAX_DELAY_NS)
        return print_failure(value, "-J refuses a delay of more than 10ms, which could stall the machine for good.");
    if (is_one_of(request->delayed_lock, scheduler_locks))
        return print_failure(value, "-J refuses the scheduler's own locks, since every thread would stall.");
    return !is_collectors_lock_name(request->delayed_lock) ||
           print_failure(value, "-J takes only a global lock, and this name stands for many.");
}

bool lock_request_take(struct lock_request *request, int option, const char *value)
{
    request->is_wanted = true;
    return option == 'J' ? take_delay(request, value)
                         : take_list(request, value, option == 'Y' ? take_type : take_lock);
}

void lock_request_deinit(struct lock_request *request)
{
    ARRAY_FOR_EACH (char *, name, &request->locks)
        free(*name);
    array_deinit(&request->locks);
}
