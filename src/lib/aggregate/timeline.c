#include "aggregate/timeline.h"

#include "aggregate/durations.h"
#include "aggregate/filter.h"
#include "base/saturate.h"

#define MAX_CELLS 400000
/* Longer slices would save no cells. */
#define FEWEST_SLICES 16

void timeline_deinit(struct timeline *timeline)
{
    table_deinit(&timeline->times);
    table_deinit(&timeline->requests);
    table_deinit(&timeline->lives);
}

struct period period_in_range(const struct span *span, const struct span_request *request)
{
    uint64_t end =
        at_least(at_most(span->type == SPAN_SAMPLE ? span->place.time : span->end, request->to), request->from);
    return (struct period){at_most(at_least(span->place.time, request->from), end), end, 0};
}

double part_in_slice(struct period period, double amount, uint64_t slice, unsigned shift)
{
    if (period.start >> shift == last_slice_of(period, shift))
        return amount;
    uint64_t ns = period_overlap(&period, slice << shift, saturating_sum(slice << shift, UINT64_C(1) << shift));
    return amount * (double)ns / (double)(period.end - period.start);
}

static bool add(struct table *cells, struct timeline_key key, uint64_t amount)
{
    struct timeline_cell *cell = TABLE_OBTAIN(cells, struct timeline_cell, &key);
    if (cell)
        cell->amount =
            key.index == LONGEST_LENGTH ? at_least(cell->amount, amount) : saturating_sum(cell->amount, amount);
    return cell;
}

static bool merge_slices(struct table *cells, unsigned doublings)
{
    struct table merged = {0};
    bool is_merged = true;
    TABLE_FOR_EACH (const struct timeline_cell, cell, cells)
        is_merged &= add(&merged, (struct timeline_key){cell->key.owner, cell->key.slice >> doublings, cell->key.index},
                         cell->amount);
    table_deinit(cells);
    *cells = merged;
    return is_merged;
}

static uint64_t slice_count(const struct timeline *timeline, unsigned shift)
{
    return saturating_sum((timeline->extent.end >> shift) - (timeline->extent.start >> shift), 1);
}

static void widen(struct period *period, struct period other)
{
    *period =
        period->end ? (struct period){at_most(period->start, other.start), at_least(period->end, other.end), 0} : other;
}

static bool make_room(struct timeline *timeline, struct period period)
{
    widen(&timeline->extent, period);
    unsigned shift = timeline->shift;
    shift +=
        timeline->times.count + timeline->requests.count > MAX_CELLS && slice_count(timeline, shift) > FEWEST_SLICES;
    while (slice_count(timeline, shift) > MAX_SLICES)
        shift++;
    unsigned doublings = shift - timeline->shift;
    timeline->shift = shift;
    return !doublings || (merge_slices(&timeline->times, doublings) && merge_slices(&timeline->requests, doublings));
}

bool timeline_add_time(struct timeline *timeline, const struct span *span, const struct span_request *request)
{
    enum activity part = span->row ? kind_table[span->row->kind].activity : span->activity;
    uint64_t ns = net_in_range(span, request);
    if (!ns || span->thread->tid <= 0 || part > ACTIVITY_ALIVE)
        return true;
    const struct period period = period_in_range(span, request);
    struct thread_life *life = TABLE_OBTAIN(&timeline->lives, struct thread_life, &(uint64_t){(uintptr_t)span->thread});
    if (!life || !make_room(timeline, period))
        return false;
    if (!span->row)
        widen(&life->period, period);
    /* A thousand threads that sleep throughout then cost nothing. */
    if (part == ACTIVITY_ALIVE || activity_table[part].is_idle)
        return true;
    for (uint64_t slice = period.start >> timeline->shift; slice <= last_slice_of(period, timeline->shift); slice++) {
        uint64_t amount = saturating_round(part_in_slice(period, (double)ns, slice, timeline->shift));
        if (!add(&timeline->times, (struct timeline_key){span->thread, slice, part}, amount))
            return false;
        if (slice == UINT64_MAX)
            break;
    }
    return true;
}

static bool add_lengths(struct timeline *timeline, struct timeline_key key, uint64_t ns, uint64_t count)
{
    key.index =
        at_most((uint64_t)(LENGTH_CLASSES_PER_DOUBLING * log2((double)at_least(ns, 1))), LENGTH_CLASS_COUNT - 1);
    return add(&timeline->requests, key, count);
}

bool timeline_add_requests(struct timeline *timeline, const struct span *span, const struct span_request *request)
{
    const struct request_details *details = span->requests;
    uint64_t time = details->slow ? span->end : span->place.time;
    if (details->endpoint->is_upstream || !span->count || span->place.time >= request->to || time < request->from)
        return true;
    time = at_most(time, request->to - 1);
    if (!make_room(timeline, (struct period){time, time, 0}))
        return false;
    const struct timeline_key key = {details->endpoint, time >> timeline->shift, LONGEST_LENGTH};
    const struct sum_details *sum = details->slow ? NULL : span->sum;
    uint64_t longest_ns = sum ? sum->max_ns : span->net_ns;
    bool is_added = add(&timeline->requests, key, longest_ns);
    if (!sum || !sum->bucket_count)
        return is_added && add_lengths(timeline, key, longest_ns, 1);
    for (size_t i = 0; i < sum->bucket_count; i++)
        is_added &= add_lengths(timeline, key, sum_bucket_ns(sum, i, details->shift), sum->buckets[i].count);
    return is_added;
}
