/* The sums behind one line of a statement. A zeroed subtotal is empty. */
#ifndef OFFCPU_LEDGER_SUBTOTAL_H
#define OFFCPU_LEDGER_SUBTOTAL_H

#include "attribute/charge.h"
#include "ledger/durations.h"
#include "ledger/texts.h"
#include "pair/pairer.h"
#include "scale/plan.h"

/* Of charges that stand for unrecorded time. */
struct spread {
    uint64_t count;
    double total_ns;
    double sum_of_squares;
};

void spread_add(struct spread *spread, uint64_t ns);
/* The 95% bound for a part of a row's time: the error of how many samples fell into it, or else the row's own. */
uint64_t spread_error_ns(const struct spread *spread, uint64_t part_ns, uint64_t row_ns, uint64_t row_error_ns);

struct subtotal_key {
    const struct offcpu_row *row;
#if UINTPTR_MAX < UINT64_MAX
    uint32_t padding;
#endif
    uint64_t number;
    text_id text;
    uint32_t is_known;
};

struct subtotal {
    struct subtotal_key key;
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
};

struct subtotals {
    struct table by_key;
    bool out_of_memory;
};

void subtotals_init(struct subtotals *subtotals);
void subtotals_deinit(struct subtotals *subtotals);

/* Returns NULL when out of memory. */
struct subtotal *subtotals_obtain(struct subtotals *subtotals, const struct subtotal_key *key);
void subtotals_add_duration(struct subtotals *subtotals, const struct subtotal_key *key, uint64_t ns, uint64_t start);
void subtotals_add_interval(struct subtotals *subtotals, const struct subtotal_key *key,
                            const struct interval *interval);
void subtotals_add_charge(struct subtotals *subtotals, const struct subtotal_key *key, const struct charge *charge);

/* Valid once the survey has judged the row. */
struct offcpu_figures subtotal_figures(const struct subtotal *subtotal, const struct plan *plan);

#endif
