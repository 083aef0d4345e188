#include "aggregate/stacktimes.h"

#include "aggregate/filter.h"
#include "aggregate/wallstacks.h"
#include "base/saturate.h"

void stack_times_deinit(struct stack_times *times)
{
    call_tree_deinit(&times->tree);
    table_deinit(&times->by_key);
    array_deinit(&times->weights);
    array_deinit(&times->moments);
}

bool stack_times_add(struct stack_times *times, const struct span *span, const struct span_request *request,
                     unsigned shift)
{
    uint64_t amount = net_in_range(span, request);
    if (!amount)
        return true;
    const char *culprit = span_culprit_frame(span);
    struct stack_weight *weight =
        TABLE_OBTAIN(&times->by_key, struct stack_weight,
                     &(struct stack_weight_key){span->thread, wall_part_of(span), (uint32_t)span->site->node, span->row,
                                                culprit, culprit ? span->site->culprit_functions : span->site->inside});
    if (!weight || times->moments.count == UINT32_MAX)
        return false;
    saturating_add(&weight->amount, amount);
    if (!weight->number) {
        struct stack_weight **listed = array_append(&times->weights, sizeof(struct stack_weight *));
        if (!listed)
            return false;
        *listed = weight;
        weight->number = (uint32_t)times->weights.count;
    }

    const struct period period = period_in_range(span, request);
    struct stack_moment *moment =
        weight->latest ? array_at(&times->moments, weight->latest - 1, sizeof(*moment)) : NULL;
    if (!moment || moment->start >> shift != period.start >> shift ||
        last_slice_of((struct period){moment->start, moment->end, 0}, shift) != last_slice_of(period, shift)) {
        if (!(moment = array_append(&times->moments, sizeof(*moment))))
            return false;
        *moment = (struct stack_moment){period.start, period.end, weight->number, 0};
        weight->latest = (uint32_t)times->moments.count;
    }
    moment->amount += (float)amount;
    return true;
}
