#include "aggregate/aggregate.h"

#include "aggregate/filter.h"
#include "base/hot.h"

static struct span_request request_for(const struct offcpu_query *query)
{
    struct span_request request = {
        .wants_callers = query->grouping == OFFCPU_BY_CALLER,
        .wants_frames = query->grouping == OFFCPU_BY_STACK,
        .wants_kernel_frames = query->lock_frames.count,
        .wants_lock_symbols = query->grouping == OFFCPU_BY_ADDRESS || query->locks.count,
        .wants_lock_sites = query->grouping == OFFCPU_BY_CALLER,
        .wants_handlers = query->grouping == OFFCPU_BY_HANDLER,
        .from = query->from,
        .to = query->to ? query->to : UINT64_MAX,
    };
    for (unsigned kind = 0; kind < KIND_COUNT; kind++)
        request.kinds |= passes_kind(query, kind) ? 1U << kind : 0;
    /* A lock's caller is a kernel function. */
    if (request.wants_frames || request.wants_callers)
        request.kinds_with_stacks = request.kinds & ~(request.wants_callers ? 1U << OFFCPU_LOCK : 0);
    return request;
}

void aggregate_init(struct aggregate *aggregate, const struct offcpu_query *query)
{
    *aggregate =
        (struct aggregate){.query = *query, .request = request_for(query), .has_filters = filters_anything(query)};
    aggregate->kinds_by_stack = aggregate->request.kinds_with_stacks;
}

void aggregate_set_range(struct aggregate *aggregate, uint64_t from, uint64_t to)
{
    aggregate->query.from = aggregate->request.from = from;
    aggregate->query.to = to;
    aggregate->request.to = to ? to : UINT64_MAX;
    aggregate->has_filters = filters_anything(&aggregate->query);
}

void aggregate_ask_for_waits(struct aggregate *aggregate, const struct offcpu_wait_query *query)
{
    struct span_request *request = &aggregate->request;
    request->wants_modes = true;
    request->wants_waits = (request->kinds & OFFCPU_ALL_KINDS) == OFFCPU_ALL_KINDS;
    request->wants_handlers |= request->wants_waits;
    request->wants_wait_stacks = query->wants_stacks;
    request->wants_lock_sites |= query->wants_stacks;
    request->stack_records = query->wants_stacks ? &aggregate->slowest.stacks : NULL;
    request->wants_wall_stacks = query->wants_wall_stacks && request->wants_waits;
    request->wants_frames |= request->wants_wall_stacks;
    request->kinds_with_stacks |= request->wants_wall_stacks ? request->kinds : 0;
}

void aggregate_keep_timeline(struct aggregate *aggregate)
{
    aggregate->request.call_tree = &aggregate->stack_times.tree;
    aggregate->request.wants_frames = aggregate->query.grouping == OFFCPU_BY_STACK;
}

void aggregate_deinit(struct aggregate *aggregate)
{
    slowest_deinit(&aggregate->slowest);
    array_deinit(&aggregate->history);
    request_sums_deinit(&aggregate->requests);
    array_deinit(&aggregate->incident_weights);
    table_deinit(&aggregate->waits);
    table_deinit(&aggregate->blame);
    table_deinit(&aggregate->history_culprits);
    pools_deinit(&aggregate->wait_pools);
    table_deinit(&aggregate->wall_stacks);
    time_slices_deinit(&aggregate->sliced);
    stack_times_deinit(&aggregate->stack_times);
    lock_callers_deinit(&aggregate->lock_callers);
    subtotals_deinit(&aggregate->owners);
    subtotals_deinit(&aggregate->latencies);
    subtotals_deinit(&aggregate->subtotals);
    table_deinit(&aggregate->handlers);
    table_deinit(&aggregate->machine.cpus);
    table_deinit(&aggregate->thread_times);
}

static struct line_key key_of_thread(const struct offcpu_row *row, const struct thread *thread)
{
    /* All idle tasks share a line. */
    return (struct line_key){.row = row, .thread = thread->tid > 0 ? thread : NULL, .is_known = thread->tid >= 0};
}

static struct line_key key_of(enum offcpu_grouping grouping, const struct span *span)
{
    static const struct site unknown;
    const struct site *site = span->site ? span->site : &unknown;
    struct line_key key = {.row = span->row};
    switch (grouping) {
    case OFFCPU_BY_THREAD:
        return key_of_thread(span->row, span->thread);
    case OFFCPU_BY_CPU:
        key.is_known = span->place.cpu != OFFCPU_UNKNOWN_CPU;
        key.number = key.is_known ? span->place.cpu : 0;
        return key;
    case OFFCPU_BY_CGROUP:
        key.text = thread_cgroup(span->thread, span->place.time);
        break;
    case OFFCPU_BY_CALLER:
    case OFFCPU_BY_STACK:
        key.text = grouping == OFFCPU_BY_CALLER ? site->caller : site->frames;
        break;
    case OFFCPU_BY_ADDRESS:
        key.text = site->lock_symbol;
        key.number = span->wait ? span->wait->address : 0;
        break;
    default:
        break;
    }
    key.is_known = key.text || key.number;
    return key;
}

static void add_to_lines(struct aggregate *aggregate, const struct span *span)
{
    enum offcpu_kind kind = span->row->kind;
    if (span->feeds & FEEDS_LATENCIES)
        subtotals_add(&aggregate->latencies, &(struct line_key){.row = span->row}, span);

    bool needs_stack = aggregate->kinds_by_stack & 1U << kind;
    if (span->feeds & (needs_stack ? FEEDS_STACKS : FEEDS_TOTALS)) {
        const struct line_key key = key_of(aggregate->query.grouping, span);
        aggregate->has_named_stacks |= needs_stack && key.is_known;
        subtotals_add(&aggregate->subtotals, &key, span);
    }
    if (span->feeds & FEEDS_TOTALS && span->wait && span->wait->owner) {
        struct line_key key = key_of_thread(span->row, span->wait->owner);
        key.text = span->wait->owner_frames;
        subtotals_add(&aggregate->owners, &key, span);
    }
    if (span->wait && span->wait->is_counted && aggregate->request.wants_lock_sites)
        aggregate->out_of_memory |= !lock_callers_add(&aggregate->lock_callers, span);
}

static bool add_to_thread(struct aggregate *aggregate, const struct span *span)
{
    struct thread_times *times =
        TABLE_OBTAIN(&aggregate->thread_times, struct thread_times, &(uint64_t){span->thread->index});
    if (times)
        thread_times_add(times, span, &aggregate->request);
    bool is_in_timeline = aggregate->request.call_tree && span->feeds & FEEDS_THREAD_TIMES &&
                          passes_thread(&aggregate->query, span->thread);
    return times && (!is_in_timeline || time_slices_add_time(&aggregate->sliced, span, &aggregate->request));
}

/* These cut their spans at the ends of the time range themselves. */
static bool add_to_stacks(struct aggregate *aggregate, const struct span *span)
{
    const struct span_request *request = &aggregate->request;
    if (span->thread->tid <= 0 || !passes_thread(&aggregate->query, span->thread))
        return true;
    if (request->wants_wall_stacks &&
        !(request->call_tree ? stack_times_add(&aggregate->stack_times, span, request, aggregate->sliced.shift)
                             : wall_stacks_add(&aggregate->wall_stacks, span, request)))
        return false;
    if (!request->wants_wait_stacks || !activity_is_wait(span->activity))
        return true;
    return forks_find(&aggregate->wait_pools.forks, &aggregate->thread_times) &&
           waits_add(&aggregate->waits, span, pools_pattern(&aggregate->wait_pools, span->thread), request);
}

/* The second pass knows the pools, and so needs no total for each pair of threads. */
static bool add_to_blame(struct aggregate *aggregate, const struct span *span)
{
    if (!aggregate->request.wants_waits || !passes_thread(&aggregate->query, span->thread))
        return true;
    if (span->site && !forks_find(&aggregate->wait_pools.forks, &aggregate->thread_times))
        return false;
    return blame_add(&aggregate->blame, span, span->site ? pools_pattern(&aggregate->wait_pools, span->thread) : NULL,
                     &aggregate->request);
}

static bool take(struct aggregate *aggregate, const struct span *span)
{
    const struct span_request *request = &aggregate->request;
    unsigned feeds = span->feeds;
    if (feeds & FEEDS_MACHINE)
        return machine_add(&aggregate->machine, span, false, request);
    if (feeds & FEEDS_SLOWEST_STACKS) {
        slowest_take_stack(&aggregate->slowest, span);
        return true;
    }

    if (feeds & FEEDS_SLOWEST_CULPRITS)
        slowest_take_culprit(&aggregate->slowest, span);
    if (feeds & FEEDS_BLAME && !add_to_blame(aggregate, span))
        return false;

    bool passes = !aggregate->has_filters || passes_span(&aggregate->query, span);
    /* A span with a known start and end is clipped to the time range. A sample counts whole if it begins inside. */
    bool is_cut = span->type == SPAN_INTERVAL || span->type == SPAN_ACTIVITY || span->sum;
    if (feeds & (FEEDS_THREAD_TIMES | FEEDS_MODES) && (is_cut || passes) && !add_to_thread(aggregate, span))
        return false;
    bool is_for_machine = feeds & FEEDS_MODES || (feeds & FEEDS_TOTALS && span->row->kind == OFFCPU_SOFTIRQ);
    if (is_for_machine && !machine_add(&aggregate->machine, span, passes, request))
        return false;
    if (feeds & FEEDS_STACKS && request->wants_waits && !add_to_stacks(aggregate, span))
        return false;
    if (passes && feeds & FEEDS_HANDLERS)
        return handlers_add(&aggregate->handlers, span);

    if (!passes || !(span->row ? request->kinds & 1U << span->row->kind : request->wants_waits))
        return true;
    if (span->row)
        add_to_lines(aggregate, span);
    return !(feeds & FEEDS_SLOWEST) || slowest_offer(&aggregate->slowest, aggregate->query.slowest, span);
}

static bool add_to_history(struct aggregate *aggregate, const struct span *span)
{
    const struct offcpu_query *query = &aggregate->query;
    bool is_stretch = span->type == SPAN_ACTIVITY;
    if (span->feeds & FEEDS_SLOWEST_STACKS ||
        (is_stretch && (filters_more_than_threads_and_time(query) || !passes_thread(query, span->thread))))
        return true;
    if (span->blame.by && span->feeds & (FEEDS_SLOWEST | FEEDS_SLOWEST_CULPRITS) &&
        !history_add_culprit(&aggregate->history_culprits, span))
        return false;
    return history_add(&aggregate->history, span, span->feeds & FEEDS_TOTALS && passes_span(query, span),
                       &aggregate->request);
}

FOR_EACH_RECORD void aggregate_take(void *context, const struct span *span)
{
    struct aggregate *aggregate = context;
    if (span->feeds & FEEDS_REQUESTS)
        aggregate->out_of_memory |=
            !request_sums_add(&aggregate->requests, span, &aggregate->query, aggregate->keeps_history) ||
            (aggregate->request.call_tree && !time_slices_add_requests(&aggregate->sliced, span, &aggregate->request));
    else if (span->feeds & FEEDS_INCIDENTS)
        aggregate->out_of_memory |= !incident_weights_add(&aggregate->incident_weights, span);
    else
        aggregate->out_of_memory |=
            !take(aggregate, span) || (aggregate->keeps_history && !add_to_history(aggregate, span));
}

bool aggregate_ran_out_of_memory(const struct aggregate *aggregate)
{
    return aggregate->out_of_memory || aggregate->subtotals.out_of_memory || aggregate->latencies.out_of_memory ||
           aggregate->owners.out_of_memory || aggregate->wait_pools.out_of_memory ||
           aggregate->stack_times.tree.out_of_memory;
}
