#include "ledger/subtotal.h"

#include "base/saturate.h"
#include "scale/statistics.h"

#include <math.h>

void spread_add(struct spread *spread, uint64_t ns)
{
    spread->count++;
    spread->total_ns += (double)ns;
    spread->sum_of_squares += (double)ns * (double)ns;
}

uint64_t spread_error_ns(const struct spread *spread, uint64_t part_ns, uint64_t row_ns, uint64_t row_error_ns)
{
    if (part_ns >= row_ns)
        return row_error_ns;
    /* A Poisson count of n reaches up to about n + 1.96 sqrt(n) + 2. */
    double mean_ns = spread->count ? spread->total_ns / (double)spread->count : 0;
    double own_error_ns = Z_95 * sqrt(spread->sum_of_squares) + 2 * mean_ns;
    return saturating_round(fmax(own_error_ns, (double)row_error_ns * (double)part_ns / (double)row_ns));
}

void subtotals_init(struct subtotals *subtotals)
{
    *subtotals = (struct subtotals){0};
    table_init(&subtotals->by_key, sizeof(struct subtotal_key), sizeof(struct subtotal));
}

static void deinit_subtotal(void *subtotal)
{
    durations_deinit(&((struct subtotal *)subtotal)->durations);
}

void subtotals_deinit(struct subtotals *subtotals)
{
    table_deinit(&subtotals->by_key, deinit_subtotal);
}

struct subtotal *subtotals_obtain(struct subtotals *subtotals, const struct subtotal_key *key)
{
    struct subtotal *subtotal = table_obtain(&subtotals->by_key, key);
    subtotals->out_of_memory |= !subtotal;
    return subtotal;
}

static struct subtotal *add_duration(struct subtotals *subtotals, const struct subtotal_key *key, uint64_t ns,
                                     uint64_t start)
{
    struct subtotal *subtotal = subtotals_obtain(subtotals, key);
    if (!subtotal)
        return NULL;
    subtotals->out_of_memory |= !durations_add(&subtotal->durations, ns, start);
    subtotal->count++;
    subtotal->total_ns = saturating_sum(subtotal->total_ns, ns);
    return subtotal;
}

void subtotals_add_duration(struct subtotals *subtotals, const struct subtotal_key *key, uint64_t ns, uint64_t start)
{
    add_duration(subtotals, key, ns, start);
}

void subtotals_add_interval(struct subtotals *subtotals, const struct subtotal_key *key,
                            const struct interval *interval)
{
    uint64_t ns = interval_listed_ns(interval);
    struct subtotal *subtotal = add_duration(subtotals, key, ns, interval->thread.time);
    if (!subtotal)
        return;
    subtotal->off_cpu_ns += interval->delays_thread ? interval->net_ns : 0;
    subtotal->spin_ns += interval->wait.spin_ns;
    subtotal->unfinished += interval->wait.is_unfinished;
    subtotal->failed += interval->has_failed;
    subtotal->failed_ns += interval->has_failed ? ns : 0;
}

void subtotals_add_charge(struct subtotals *subtotals, const struct subtotal_key *key, const struct charge *charge)
{
    if (charge->wait) {
        subtotals_add_interval(subtotals, key, charge->wait);
        return;
    }
    bool is_measured = key->row->method == OFFCPU_MEASURED;
    struct subtotal *subtotal =
        is_measured ? add_duration(subtotals, key, charge->ns, charge->place.time) : subtotals_obtain(subtotals, key);
    if (!subtotal)
        return;
    subtotal->off_cpu_ns += charge->delays_thread ? charge->ns : 0;
    subtotal->lacks_failures = true;
    subtotal->borrowed_variance += (double)charge->ns * charge->borrowed_worth_ns;
    if (!is_measured) {
        subtotal->count += charge->count;
        subtotal->total_ns = saturating_sum(subtotal->total_ns, charge->ns);
        spread_add(&subtotal->spread, charge->ns);
    }
}

struct offcpu_figures subtotal_figures(const struct subtotal *subtotal, const struct plan *plan)
{
    const struct offcpu_row *row = subtotal->key.row;
    struct offcpu_figures figures = {.method = row->method, .is_lower_bound = row->is_lower_bound};
    if (row->method == OFFCPU_DECLINED)
        return figures;

    figures.count = subtotal->count;
    figures.total_ns = subtotal->total_ns;
    figures.has_off_cpu = true;
    figures.off_cpu_ns = subtotal->off_cpu_ns;
    /* Stacks are lent by time, so these need not be the intervals that ran under them. */
    if (subtotal->borrowed_variance > 0 && subtotal->total_ns < row->total_ns) {
        uint64_t own_ns = spread_error_ns(&subtotal->spread, subtotal->total_ns, row->total_ns, row->error_ns);
        figures.method = OFFCPU_ESTIMATED;
        figures.count = 0;
        figures.error_ns = saturating_round(hypot((double)own_ns, Z_95 * sqrt(subtotal->borrowed_variance)));
        return figures;
    }
    if (row->method != OFFCPU_MEASURED) {
        figures.count = row->lacks_count || plan->lacks_counts ? 0 : subtotal->count;
        figures.has_count = figures.count;
        figures.error_ns = spread_error_ns(&subtotal->spread, subtotal->total_ns, row->total_ns, row->error_ns);
        /* A part with only measured intervals may still have had the time of three samples. */
        if (!subtotal->spread.count)
            figures.error_ns = saturating_round(fmax((double)figures.error_ns, 3 * (double)plan->mean_ns));
        return figures;
    }

    figures.has_count = true;
    durations_describe(&subtotal->durations, &figures);
    figures.has_failures = !subtotal->lacks_failures && row->kind != OFFCPU_SOFTIRQ;
    figures.failed = subtotal->failed;
    figures.failed_ns = subtotal->failed_ns;
    figures.spin_ns = subtotal->spin_ns;
    figures.unfinished = subtotal->unfinished;
    return figures;
}
