#include "output/threadlines.h"

#include "output/grid.h"

const char *part_title(enum activity part, bool is_sleep_idle)
{
    return part == ACTIVITY_SLEEP && is_sleep_idle ? "Idle" : activity_table[part].report.title;
}

const char *part_meaning(enum activity part, bool is_sleep_idle)
{
    static const char *const meanings[PART_COUNT] = {
        [ACTIVITY_HARDIRQ] = "device or timer interrupt",   [ACTIVITY_LOCK_SPIN] = "busy waiting for a lock",
        [ACTIVITY_LOCK_WAIT] = "asleep until it is free",   [ACTIVITY_OFF_CPU] = "waiting or asleep",
        [ACTIVITY_RUN_QUEUE] = "waiting for a CPU",         [ACTIVITY_IO_WAIT] = "waiting for a disk",
        [ACTIVITY_MUTEX] = "the program's own lock",        [ACTIVITY_BLOCKED] = "waiting with work to do",
        [ACTIVITY_UNKNOWN] = "the recording does not tell",
    };
    return part == ACTIVITY_SLEEP && is_sleep_idle ? "no work" : meanings[part];
}

struct label_text thread_line_label(const struct thread_line *line)
{
    struct label_text label = line->pool ? pool_label(line->pool) : thread_label(&line->split.uses.thread);
    return line->side ? label_text_of("%-7s%s", line->side, label.text) : label;
}

bool thread_lines_append(struct array *lines, const struct thread_line *line)
{
    struct thread_line *added = array_append(lines, sizeof(*added));
    if (added)
        *added = *line;
    return added;
}

/* A thread or its pool, before the lines are chosen. */
struct candidate {
    uint64_t active_ns;
    int32_t tid;
    uint32_t thread_index;
};

const struct pool *thread_lines_pool(const struct page *page, const struct summary *summary,
                                     const struct thread *thread)
{
    const struct pool *pool = pools_find(&summary->pools, thread);
    return page->groups_pools && pool && pool->thread_count >= SMALLEST_GROUPED_POOL ? pool : NULL;
}

static int compare_candidates(const void *first_candidate, const void *second_candidate)
{
    const struct candidate *first = first_candidate;
    const struct candidate *second = second_candidate;
    int order = COMPARE(second->active_ns, first->active_ns);
    return order ? order : COMPARE(first->tid, second->tid);
}

/* The most active first. */
static bool list_candidates(const struct page *page, const struct summary *summary, struct array *candidates)
{
    for (size_t i = 0; i < summary->threads.count; i++) {
        const struct wall_split split = summary_split(summary, i);
        const struct pool *pool = thread_lines_pool(page, summary, split.thread);
        if (pool && pool->sum.thread != split.thread)
            continue;
        struct candidate *candidate = array_append(candidates, sizeof(*candidate));
        if (!candidate)
            return false;
        *candidate =
            (struct candidate){wall_split_active_ns(pool ? &pool->sum : &split), split.uses.thread.tid, (uint32_t)i};
    }
    array_sort(candidates, sizeof(struct candidate), compare_candidates);
    return true;
}

bool thread_lines_list(const struct page *page, const struct summary *summary, struct array *lines)
{
    struct array candidates = {0};
    bool is_listed = list_candidates(page, summary, &candidates);
    const struct candidate *items = candidates.items;
    for (size_t i = 0; is_listed && i < threads_shown(page, candidates.count); i++) {
        /* Those that only slept would fill the table, and say nothing. */
        if (page->max_threads && !page->shows_idle_threads && !items[i].active_ns && items->active_ns)
            break;
        const struct wall_split split = summary_split(summary, items[i].thread_index);
        const struct pool *pool = thread_lines_pool(page, summary, split.thread);
        is_listed = thread_lines_append(lines, &(struct thread_line){pool ? pool->sum : split, pool, NULL});
    }
    array_deinit(&candidates);
    return is_listed;
}

struct cell thread_lines_method(const struct summary *summary, const struct array *lines)
{
    enum offcpu_method method = OFFCPU_MEASURED;
    bool is_lower_bound = false;
    ARRAY_FOR_EACH (const struct thread_line, line, lines) {
        method = line->split.uses.softirq_method > method ? line->split.uses.softirq_method : method;
        is_lower_bound |= line->split.uses.is_lower_bound;
    }
    enum bias bias = summary_bias(summary, OFFCPU_SOFTIRQ, NULL);
    struct cell doubts = cell_of("%s%s", method == OFFCPU_MEASURED ? "" : "softirq ", offcpu_method_name(method));
    if (is_lower_bound)
        add_remark(&doubts, "at least");
    if (bias == BIAS_INFLATED || bias == BIAS_HOOKS)
        add_remark(&doubts, bias == BIAS_INFLATED ? "inflated" : "softirq a bit high");
    return doubts;
}
