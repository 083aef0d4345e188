#include "aggregate/machine.h"

#include "aggregate/filter.h"
#include "base/saturate.h"

#include <stdlib.h>

bool machine_add(struct table *totals, const struct span *span, const struct span_request *request)
{
    struct machine_softirqs *total = TABLE_OBTAIN(totals, struct machine_softirqs,
                                                  &(struct machine_key){span->place.cpu, (uint32_t)span->sum->vector});
    if (total) {
        total->count = saturating_sum(total->count, part_in_range(span, span->count, request));
        total->ns = saturating_sum(total->ns, part_in_range(span, span->net_ns, request));
    }
    return total;
}

static int compare_keys(const void *first_key, const void *second_key)
{
    const struct machine_key *first = first_key;
    const struct machine_key *second = second_key;
    return first->cpu != second->cpu ? COMPARE(first->cpu, second->cpu) : COMPARE(first->vector, second->vector);
}

bool machine_list(const struct table *totals, struct array *list)
{
    TABLE_FOR_EACH (const struct machine_softirqs, total, totals) {
        struct machine_softirqs *item = array_append(list, sizeof(*item));
        if (!item)
            return false;
        *item = *total;
    }
    if (list->count)
        qsort(list->items, list->count, sizeof(struct machine_softirqs), compare_keys);
    return true;
}
