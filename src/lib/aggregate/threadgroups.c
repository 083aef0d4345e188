#include "aggregate/threadgroups.h"

struct place {
    uint64_t key;
    size_t number; /* among the items, from 1 */
};

static struct thread_group group_of(enum thread_grouping grouping, const struct wall_split *split)
{
    const struct offcpu_thread *thread = &split->uses.thread;
    if (grouping == GROUP_CGROUPS)
        return (struct thread_group){thread_cgroup(split->thread, UINT64_MAX), 0, 1, *split, 0};
    return (struct thread_group){thread->name, grouping == GROUP_THREADS ? thread->tid : thread->pid, 1, *split, 0};
}

static bool add_thread(struct thread_groups *groups, struct table *places, const struct wall_split *split,
                       const struct coverage *coverage)
{
    const struct thread_group single = group_of(groups->grouping, split);
    uint64_t key = groups->grouping == GROUP_THREADS   ? split->thread->index
                   : groups->grouping == GROUP_CGROUPS ? (uintptr_t)single.name
                                                       : (uint64_t)single.id;
    struct place *place = TABLE_OBTAIN(places, struct place, &key);
    if (place && place->number) {
        struct thread_group *group = array_at(&groups->items, place->number - 1, sizeof(*group));
        group->thread_count++;
        group->name = split->uses.thread.tid == group->id ? single.name : group->name;
        wall_split_add(&group->sum, split, coverage);
        return true;
    }
    struct thread_group *group = place ? array_append(&groups->items, sizeof(*group)) : NULL;
    if (!group)
        return false;
    *group = single;
    place->number = groups->items.count;
    return true;
}

static int compare_groups(const void *first_group, const void *second_group)
{
    const struct thread_group *first = first_group;
    const struct thread_group *second = second_group;
    int order = COMPARE(second->rank_ns, first->rank_ns);
    order = order ? order : COMPARE(wall_split_active_ns(&second->sum), wall_split_active_ns(&first->sum));
    order = order ? order : COMPARE(first->id, second->id);
    return order ? order : compare_texts(first->name, second->name);
}

bool thread_groups_fill(struct thread_groups *groups, const struct summary *summary)
{
    struct table places = {0};
    bool is_filled = true;
    groups->items.count = 0;
    for (size_t i = 0; is_filled && i < summary->threads.count; i++) {
        const struct wall_split split = summary_split(summary, i);
        is_filled = add_thread(groups, &places, &split, &summary->coverage);
    }
    table_deinit(&places);
    ARRAY_FOR_EACH (struct thread_group, group, &groups->items)
        group->rank_ns = groups->order == BY_ACTIVE_TIME ? wall_split_active_ns(&group->sum)
                                                         : wall_parts_of(&group->sum).ns[groups->order];
    array_sort(&groups->items, sizeof(struct thread_group), compare_groups);
    return is_filled;
}
