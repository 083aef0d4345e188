#include "output/lanes.h"

#include "output/wallobjects.h"

struct known_owner {
    const void *owner; /* a thread or a pool */
    size_t lane;
};

static bool add_owner(struct lanes *lanes, const void *owner, size_t lane)
{
    struct known_owner *known = TABLE_OBTAIN(&lanes->by_thread, struct known_owner, &(uint64_t){(uintptr_t)owner});
    if (known)
        known->lane = lane;
    return known;
}

static size_t lane_of(const struct lanes *lanes, const void *owner)
{
    const struct known_owner *known = table_find(&lanes->by_thread, &(uint64_t){(uintptr_t)owner});
    return known ? known->lane : NO_LANE;
}

static void add_to_others(struct pool *others, const struct wall_split *split, const struct summary *summary)
{
    if (!others->thread_count++) {
        others->sum = *split;
        return;
    }
    wall_split_add(&others->sum, split, &summary->coverage);
    others->sum.uses.thread.name = "all others";
}

bool lanes_init(struct lanes *lanes, const struct page *page, const struct summary *summary)
{
    *lanes = (struct lanes){0};
    bool is_whole = thread_lines_list(page, summary, &lanes->lines);
    for (size_t lane = 0; lane < lanes->lines.count; lane++) {
        const struct thread_line *line = lanes_at(lanes, lane);
        is_whole &= add_owner(lanes, line->pool ? (const void *)line->pool : line->split.thread, lane);
    }
    for (size_t i = 0; is_whole && i < summary->threads.count; i++) {
        const struct wall_split split = summary_split(summary, i);
        const struct pool *pool = thread_lines_pool(page, summary, split.thread);
        size_t lane = lane_of(lanes, pool ? (const void *)pool : split.thread);
        if (lane == NO_LANE)
            add_to_others(&lanes->others, &split, summary);
        is_whole = add_owner(lanes, split.thread, lane == NO_LANE ? lanes->lines.count : lane);
    }
    return is_whole &&
           (!lanes->others.thread_count ||
            thread_lines_append(&lanes->lines, &(struct thread_line){lanes->others.sum, &lanes->others, NULL}));
}

void lanes_deinit(struct lanes *lanes)
{
    array_deinit(&lanes->lines);
    table_deinit(&lanes->by_thread);
}

size_t lanes_find(const struct lanes *lanes, const struct thread *thread)
{
    return lane_of(lanes, thread);
}

json_t *lanes_value(const struct lanes *lanes, const struct summary *summary)
{
    json_t *list = json_array();
    ARRAY_FOR_EACH (const struct thread_line, line, &lanes->lines) {
        json_t *times = line->pool ? pool_object(summary, line->pool) : thread_times_object(summary, &line->split);
        list = appended(list, joined(times, json_pack("{ss}", "label", thread_line_label(line).text)));
    }
    return list;
}
