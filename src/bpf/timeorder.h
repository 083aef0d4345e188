/* Sorts what one drain has found. With many CPUs, qsort() would be its largest cost. */
#pragma once

#include "base/array.h"

#include <stdbool.h>
#include <stdint.h>

struct timed_item {
    uint64_t time;
    uint32_t position; /* its low bits, in the CPU's log or ring */
    uint16_t cpu;
    bool is_in_ring;
};

/* A zeroed one is empty. */
struct time_order {
    struct array items; /* of struct timed_item */
    struct array spare;
};

void time_order_deinit(struct time_order *order);

/* These return false when out of memory. Items of the same time keep their order. */
bool time_order_add(struct time_order *order, struct timed_item item);
bool time_order_sort(struct time_order *order);
