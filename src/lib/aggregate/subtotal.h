/* The sums behind one line of a summary. A zeroed subtotal is empty. */
#pragma once

#include "aggregate/durations.h"
#include "model/source.h"
#include "model/threads.h"

/* The sizes of the samples in a sum. */
struct spread {
    uint64_t count;
    double total_ns;
    double sum_of_squares;
};

void spread_add(struct spread *spread, uint64_t ns);
/* The 95% bound for a part of a row's time: the error of how many samples fell into it, or else the row's own. */
uint64_t spread_error_ns(const struct spread *spread, uint64_t part_ns, uint64_t row_ns, uint64_t row_error_ns);

struct line_key {
    const struct offcpu_row *row;
    const struct thread *thread;
    const char *text;
    uintptr_t is_known; /* as wide as a pointer, since a key has no padding */
    union {
        uint64_t number;
        const char *symbol;
    };
};

struct subtotal {
    struct line_key key;
    struct durations durations;
    struct spread spread;
    double borrowed_variance; /* of the time whose stacks are borrowed */
    uint64_t count;
    uint64_t total_ns;
    uint64_t off_cpu_ns;
    uint64_t spin_ns;
    uint64_t unfinished;
    uint64_t failed;
    uint64_t failed_ns;
    bool lacks_failures;
    bool has_sampled_stacks;
};

struct subtotals {
    struct table by_key;
    bool out_of_memory;
};

void subtotals_deinit(struct subtotals *subtotals);

/* Returns NULL when out of memory. */
struct subtotal *subtotals_obtain(struct subtotals *subtotals, const struct line_key *key);
void subtotals_add(struct subtotals *subtotals, const struct line_key *key, const struct span *span);

/* The bound on a part of a row that goes by sampled stacks. */
uint64_t sampled_stack_error_ns(const struct offcpu_row *row, double variance);
struct offcpu_figures subtotal_figures(const struct subtotal *subtotal, const struct coverage *coverage);
