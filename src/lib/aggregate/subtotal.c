#include "aggregate/subtotal.h"

#include "base/saturate.h"
#include "base/statistics.h"
#include "model/error.h"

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

void subtotals_deinit(struct subtotals *subtotals)
{
    TABLE_FOR_EACH (struct subtotal, subtotal, &subtotals->by_key)
        array_deinit(&subtotal->durations.buckets);
    table_deinit(&subtotals->by_key);
}

struct subtotal *subtotals_obtain(struct subtotals *subtotals, const struct line_key *key)
{
    struct subtotal *subtotal = TABLE_OBTAIN(&subtotals->by_key, struct subtotal, key);
    subtotals->out_of_memory |= !subtotal;
    return subtotal;
}

void subtotals_add(struct subtotals *subtotals, const struct line_key *key, const struct span *span)
{
    struct subtotal *subtotal = subtotals_obtain(subtotals, key);
    if (!subtotal)
        return;
    uint64_t ns = span_listed_ns(span);
    subtotal->count += span->count;
    subtotal->total_ns = saturating_sum(subtotal->total_ns, ns);
    subtotal->off_cpu_ns += span->delays_thread ? span->net_ns : 0;
    subtotal->borrowed_variance += (double)ns * span->borrowed_worth_ns;
    if (span->feeds & FEEDS_LENGTHS)
        subtotals->out_of_memory |= span->sum ? !durations_add_sum(&subtotal->durations, span->sum, 0)
                                              : !durations_add(&subtotal->durations, ns, span->place.time);
    subtotal->has_sampled_stacks |= span->has_sampled_stack;
    if (span->type == SPAN_SAMPLE)
        spread_add(&subtotal->spread, ns);

    subtotal->lacks_failures |= !(span->feeds & FEEDS_FAILURES);
    subtotal->failed += span->sum ? span->sum->failed : span->has_failed;
    subtotal->failed_ns += span->sum ? span->sum->failed_ns : span->has_failed ? ns : 0;
    subtotal->spin_ns += span->wait ? span->wait->spin_ns : 0;
    subtotal->unfinished += span->wait && span->wait->is_unfinished;
}

/* A stack that no sample found may have up to three samples' worth. Nothing but the summed time can be misplaced. */
uint64_t sampled_stack_error_ns(const struct offcpu_row *row, double variance)
{
    const struct row_details *details = details_of_row(row);
    double summed_ns = (double)details->summed_ns;
    double worth_ns = summed_ns / fmax(1, (double)details->drawn_count);
    return saturating_round(fmin(summed_ns, Z_95 * sqrt(variance) + 3 * worth_ns));
}

struct offcpu_figures subtotal_figures(const struct subtotal *subtotal, const struct coverage *coverage)
{
    const struct offcpu_row *row = subtotal->key.row;
    struct offcpu_figures figures = {.method = row->method, .is_lower_bound = row->is_lower_bound};
    if (row->method == OFFCPU_DECLINED)
        return figures;

    figures.count = subtotal->count;
    figures.total_ns = subtotal->total_ns;
    figures.has_off_cpu = true;
    figures.off_cpu_ns = subtotal->off_cpu_ns;
    if (subtotal->has_sampled_stacks) {
        figures.method = OFFCPU_SCALED;
        figures.count = 0;
        figures.error_ns = sampled_stack_error_ns(row, subtotal->borrowed_variance);
        return figures;
    }
    /* These stacks were sampled elsewhere, so the count is unknown. */
    if (subtotal->borrowed_variance > 0) {
        uint64_t own_ns = spread_error_ns(&subtotal->spread, subtotal->total_ns, row->total_ns, row->error_ns);
        figures.method = OFFCPU_ESTIMATED;
        figures.count = 0;
        figures.error_ns =
            saturating_round(error_of_independent((double)own_ns, Z_95 * sqrt(subtotal->borrowed_variance)));
        return figures;
    }
    if (row->method != OFFCPU_MEASURED || subtotal->spread.count) {
        uint64_t error_ns = spread_error_ns(&subtotal->spread, subtotal->total_ns, row->total_ns, row->error_ns);
        /* With zero samples, the 95% upper bound is three. */
        if (!subtotal->spread.count)
            error_ns = saturating_round(fmax((double)error_ns, 3 * (double)coverage->mean_sample_ns));
        if (subtotal->spread.count || error_ns < subtotal->total_ns || !subtotal->count) {
            figures.method = row->method == OFFCPU_MEASURED ? OFFCPU_SCALED : row->method;
            figures.count = row->lacks_count || coverage->samples_lack_counts ? 0 : subtotal->count;
            figures.has_count = figures.count;
            figures.error_ns = error_ns;
            return figures;
        }
        /* What no sample found may be many times what was measured, so all that is known is that minimum. */
        figures.method = OFFCPU_MEASURED;
        figures.is_lower_bound = true;
    }

    figures.has_count = true;
    if (subtotal->durations.count == subtotal->count)
        durations_describe(&subtotal->durations, &figures);
    figures.has_failures = !subtotal->lacks_failures && row->kind != OFFCPU_SOFTIRQ;
    figures.failed = figures.has_failures ? subtotal->failed : 0;
    figures.failed_ns = figures.has_failures ? subtotal->failed_ns : 0;
    figures.spin_ns = subtotal->spin_ns;
    figures.unfinished = subtotal->unfinished;
    return figures;
}
