#include "record/culpritlist.h"

#include "base/saturate.h"
#include "model/kinds.h"
#include "record/limits.h"

#include <stdio.h>
#include <string.h>

#define REMEMBERED_NS 500000000
/* A limit may be reached just after a look. */
#define FIRST_PATIENCE_NS 10000000
#define NS_PER_US 1000
#define TIMER 1
#define HRTIMER 8

struct known_limit {
    struct limit_key {
        int64_t tid;
        uint64_t resource;
    } key;
    uint64_t looked_up_at;
    uint64_t patience_ns;
    bool has_seen_reclaim;
    char cgroup[OWN_MAX_CGROUP + 2]; /* so one that is too long still shows it */
    char name[OWN_MAX_CULPRIT_NAME + 1];
};

void culprit_list_deinit(struct culprit_list *list)
{
    cgroup_paths_deinit(&list->cgroups);
    table_deinit(&list->limits);
}

const char *family_name(uint64_t source)
{
#define FAMILY_NAME(name) #name,
    static const char *const names[] = {IRQ_FAMILIES(FAMILY_NAME)};
    return source < FAMILY_COUNT ? names[source] : NULL;
}

static void forget_old_answers(struct culprit_list *list, uint64_t now)
{
    if (now < list->forgets_at)
        return;
    list->forgets_at = now + REMEMBERED_NS;
    table_deinit(&list->limits);
    cgroup_paths_sweep(&list->cgroups);
}

static struct text cgroup_of(struct culprit_list *list, const struct task_label *task)
{
    const char *path = cgroup_paths_find(&list->cgroups, task->cgroup, task->tid, NULL);
    return text_of(path ? path : "");
}

static struct text bounded_text(const char *bytes, size_t size)
{
    return (struct text){bytes, bytes + strnlen(bytes, size)};
}

static struct own_culprit task_culprit(struct culprit_list *list, enum own_role role, const struct task_label *task)
{
    return (struct own_culprit){role, task->pid, task->tid, .name = bounded_text(task->name, COMM_SIZE),
                                .cgroup = cgroup_of(list, task)};
}

static unsigned char *append_limit(struct culprit_list *list, unsigned char *end, enum resource resource, int32_t tid,
                                   const struct amounts *amounts)
{
    struct known_limit *known = TABLE_OBTAIN(&list->limits, struct known_limit, &(struct limit_key){tid, resource});
    if (!known)
        return end;
    struct limit limit;
    /* Faults come long before the limit, and use the patience up. Reclaim begins only with it. */
    if (amounts->reclaim_ns && !known->has_seen_reclaim) {
        known->has_seen_reclaim = true;
        known->looked_up_at = known->patience_ns = 0;
    }
    bool is_due = !*known->name && amounts->end >= known->looked_up_at + known->patience_ns;
    if (is_due) {
        known->looked_up_at = amounts->end;
        known->patience_ns = 2 * known->patience_ns + FIRST_PATIENCE_NS;
    }
    if (is_due && limit_find(&limit, resource, tid)) {
        snprintf(known->cgroup, sizeof(known->cgroup), "%.*s", OWN_MAX_CGROUP + 1, limit.cgroup);
        snprintf(known->name, sizeof(known->name), "%s", limit.name);
    }
    const struct own_culprit culprit = {resource == RESOURCE_CPU ? OWN_QUOTA : OWN_MEMORY_LIMIT,
                                        .name = text_of(known->name), .cgroup = text_of(known->cgroup)};
    return *known->name ? own_culprit_append(end, &culprit) : end;
}

static struct text interrupt_name(const struct culprits *culprits)
{
    const union waker *waker = &culprits->waker;
    const char *name = "hardirq";
    if (culprits->waker_type == WAKER_HANDLER && strncmp(waker->handler, "arch_timer", sizeof(waker->handler)) != 0)
        return bounded_text(waker->handler, sizeof(waker->handler));
    if (culprits->waker_type == WAKER_HANDLER)
        name = "timer";
    else if (culprits->waker_type == WAKER_SOFTIRQ)
        name = waker->number == TIMER || waker->number == HRTIMER ? "timer" : vector_name(waker->number);
    else if (culprits->waker_type == WAKER_FAMILY)
        name = waker->number == FAMILY_local_timer ? "timer" : family_name(waker->number);
    return text_of(name ? name : "");
}

static unsigned char *append_waker(struct culprit_list *list, unsigned char *end, const struct culprits *culprits)
{
    const struct own_culprit waker =
        culprits->waker_type == WAKER_TASK
            ? task_culprit(list, OWN_WOKE_BY_TASK, &culprits->waker.task)
            : (struct own_culprit){OWN_WOKE_BY_INTERRUPT, .name = interrupt_name(culprits)};
    return own_culprit_append(end, &waker);
}

void culprit_list_fill(struct culprit_list *list, const struct identity *who, const struct amounts *amounts,
                       const struct culprits *culprits, struct own_record *record)
{
    forget_old_answers(list, amounts->end);
    unsigned char *end = list->bytes;
    for (size_t i = 0; i < MAX_CPU_HOLDERS && culprits->holders[i].ns; i++) {
        struct own_culprit holder = task_culprit(list, OWN_HELD_CPU, &culprits->holders[i].task);
        holder.ns = culprits->holders[i].ns;
        holder.step_us = (uint32_t)at_most((culprits->step_ns + NS_PER_US - 1) / NS_PER_US, UINT32_MAX);
        end = own_culprit_append(end, &holder);
    }
    if (culprits->net_rx_share)
        end = own_culprit_append(
            end, &(struct own_culprit){OWN_NET_RX, .ns = (uint64_t)((double)amounts->run_queue_ns *
                                                                    culprits->net_rx_share / FULL_SHARE)});
    if (amounts->throttled_ns)
        end = append_limit(list, end, RESOURCE_CPU, who->tid, amounts);
    bool has_slept = amounts->ns > amounts->run_queue_ns;
    if (culprits->mutex && has_slept)
        end = own_culprit_append(end, &(struct own_culprit){OWN_MUTEX, .tid = (int32_t)culprits->mutex});
    if (amounts->reclaim_ns || (has_slept && (amounts->source & SLEEP_CALL_BITS) == CALL_MEMORY))
        end = append_limit(list, end, RESOURCE_MEMORY, who->pid, amounts);
    if (amounts->reclaim_ns)
        end = own_culprit_append(end, &(struct own_culprit){OWN_RECLAIM, .ns = amounts->reclaim_ns});
    if (culprits->waker_type && amounts->ns == amounts->end - amounts->start && record->values[OWN_COUNT] <= 1)
        end = append_waker(list, end, culprits);
    record->culprits = list->bytes;
    record->culprits_size = (size_t)(end - list->bytes);
}
