#include "aggregate/timeslices.h"

#include "aggregate/durations.h"
#include "aggregate/filter.h"
#include "base/saturate.h"

#define MAX_CELLS 400000
/* Longer slices would save no cells. */
#define FEWEST_SLICES 16

void time_slices_deinit(struct time_slices *sliced)
{
    table_deinit(&sliced->times);
    table_deinit(&sliced->requests);
    table_deinit(&sliced->lives);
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

static bool add(struct table *cells, struct slice_key key, uint64_t amount)
{
    struct slice_cell *cell = TABLE_OBTAIN(cells, struct slice_cell, &key);
    if (cell)
        cell->amount =
            key.index == LONGEST_LENGTH ? at_least(cell->amount, amount) : saturating_sum(cell->amount, amount);
    return cell;
}

static bool merge_slices(struct table *cells, unsigned doublings)
{
    struct table merged = {0};
    bool is_merged = true;
    TABLE_FOR_EACH (const struct slice_cell, cell, cells)
        is_merged &= add(&merged, (struct slice_key){cell->key.owner, cell->key.slice >> doublings, cell->key.index},
                         cell->amount);
    table_deinit(cells);
    *cells = merged;
    return is_merged;
}

static uint64_t slice_count(const struct time_slices *sliced, unsigned shift)
{
    return saturating_sum((sliced->extent.end >> shift) - (sliced->extent.start >> shift), 1);
}

static void widen(struct period *period, struct period other)
{
    *period =
        period->end ? (struct period){at_most(period->start, other.start), at_least(period->end, other.end), 0} : other;
}

static bool make_room(struct time_slices *sliced, struct period period)
{
    widen(&sliced->extent, period);
    unsigned shift = sliced->shift;
    shift += sliced->times.count + sliced->requests.count > MAX_CELLS && slice_count(sliced, shift) > FEWEST_SLICES;
    while (slice_count(sliced, shift) > MAX_SLICES)
        shift++;
    unsigned doublings = shift - sliced->shift;
    sliced->shift = shift;
    return !doublings || (merge_slices(&sliced->times, doublings) && merge_slices(&sliced->requests, doublings));
}

bool time_slices_add_time(struct time_slices *sliced, const struct span *span, const struct span_request *request)
{
    enum activity part = span->row ? kind_table[span->row->kind].activity : span->activity;
    uint64_t ns = net_in_range(span, request);
    if (!ns || span->thread->tid <= 0 || part > ACTIVITY_ALIVE)
        return true;
    const struct period period = period_in_range(span, request);
    struct thread_life *life = TABLE_OBTAIN(&sliced->lives, struct thread_life, &(uint64_t){(uintptr_t)span->thread});
    if (!life || !make_room(sliced, period))
        return false;
    if (!span->row)
        widen(&life->period, period);
    /* A thousand threads that sleep throughout then cost nothing. */
    if (part == ACTIVITY_ALIVE || activity_table[part].is_idle)
        return true;
    for (uint64_t slice = period.start >> sliced->shift; slice <= last_slice_of(period, sliced->shift); slice++) {
        uint64_t amount = saturating_round(part_in_slice(period, (double)ns, slice, sliced->shift));
        if (!add(&sliced->times, (struct slice_key){span->thread, slice, part}, amount))
            return false;
        if (slice == UINT64_MAX)
            break;
    }
    return true;
}

static bool add_lengths(struct time_slices *sliced, struct slice_key key, uint64_t ns, uint64_t count)
{
    key.index =
        at_most((uint64_t)(LENGTH_CLASSES_PER_DOUBLING * log2((double)at_least(ns, 1))), LENGTH_CLASS_COUNT - 1);
    return add(&sliced->requests, key, count);
}

bool time_slices_add_requests(struct time_slices *sliced, const struct span *span, const struct span_request *request)
{
    const struct request_details *details = span->requests;
    uint64_t time = details->slow ? span->end : span->place.time;
    if (details->endpoint->is_upstream || !span->count || span->place.time >= request->to || time < request->from)
        return true;
    time = at_most(time, request->to - 1);
    if (!make_room(sliced, (struct period){time, time, 0}))
        return false;
    const struct slice_key key = {details->endpoint, time >> sliced->shift, LONGEST_LENGTH};
    const struct sum_details *sum = details->slow ? NULL : span->sum;
    uint64_t longest_ns = sum ? sum->max_ns : span->net_ns;
    bool is_added = add(&sliced->requests, key, longest_ns);
    if (!sum || !sum->bucket_count)
        return is_added && add_lengths(sliced, key, longest_ns, 1);
    for (size_t i = 0; i < sum->bucket_count; i++)
        is_added &= add_lengths(sliced, key, sum_bucket_ns(sum, i, details->shift), sum->buckets[i].count);
    return is_added;
}
