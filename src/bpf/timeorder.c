#include "bpf/timeorder.h"

#include <stddef.h>

/* Three digits cover 134 ms. */
#define DIGIT_BITS 9
#define DIGIT_VALUES (1U << DIGIT_BITS)

void time_order_deinit(struct time_order *order)
{
    array_deinit(&order->items);
    array_deinit(&order->spare);
}

bool time_order_add(struct time_order *order, struct timed_item item)
{
    struct timed_item *added = array_extend(&order->items, 1, sizeof(item));
    if (added)
        *added = item;
    return added;
}

static void sort_by_digit(struct time_order *order, uint64_t earliest, unsigned shift)
{
    const struct array unsorted = order->items;
    const struct timed_item *from = unsorted.items;
    struct timed_item *to = order->spare.items;
    uint32_t starts[DIGIT_VALUES + 1] = {0};
    for (size_t i = 0; i < unsorted.count; i++)
        starts[((from[i].time - earliest) >> shift) % DIGIT_VALUES + 1]++;
    for (size_t digit = 1; digit < DIGIT_VALUES; digit++)
        starts[digit] += starts[digit - 1];
    for (size_t i = 0; i < unsorted.count; i++)
        to[starts[((from[i].time - earliest) >> shift) % DIGIT_VALUES]++] = from[i];
    order->items = order->spare;
    order->spare = unsorted;
}

bool time_order_sort(struct time_order *order)
{
    if (order->items.count < 2)
        return true;
    order->spare.count = 0;
    if (!array_extend(&order->spare, order->items.count, sizeof(struct timed_item)))
        return false;
    uint64_t earliest = UINT64_MAX;
    uint64_t latest = 0;
    ARRAY_FOR_EACH (const struct timed_item, item, &order->items) {
        earliest = item->time < earliest ? item->time : earliest;
        latest = item->time > latest ? item->time : latest;
    }
    for (unsigned shift = 0; shift < 64 && (latest - earliest) >> shift; shift += DIGIT_BITS)
        sort_by_digit(order, earliest, shift);
    return true;
}
