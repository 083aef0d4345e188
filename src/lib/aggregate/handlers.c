#include "aggregate/handlers.h"

#include "base/saturate.h"
#include "base/statistics.h"
#include "model/error.h"

#include <math.h>
#include <string.h>

struct share_key {
    const char *softirq;
    const char *handler;
    uint64_t is_recording_cost;
};

struct share {
    struct share_key key;
    uint64_t samples;
    double weight;
};

bool handlers_add(struct table *shares, const struct span *span)
{
    const struct handler_sample *sample = span->handler;
    struct share *share = TABLE_OBTAIN(
        shares, struct share, &(struct share_key){sample->softirq, sample->handler, sample->is_recording_cost});
    if (share) {
        share->samples++;
        share->weight += (double)span->net_ns;
    }
    return share;
}

static bool belongs_to(const struct share *share, const struct offcpu_line *whole, const struct coverage *coverage)
{
    bool includes_recording = whole->figures.method == OFFCPU_MEASURED && coverage->measures_recording_cost;
    return strcmp(share->key.softirq, whole->name) == 0 && (includes_recording || !share->key.is_recording_cost);
}

/* Without any sample, `share` and `sum` are empty, and all of the time stands under no handler. */
static bool add_line(struct array *lines, const struct offcpu_line *whole, const struct share *share,
                     const struct share *sum)
{
    struct offcpu_line *line = array_append(lines, sizeof(*line));
    if (!line)
        return false;
    const struct offcpu_figures *all = &whole->figures;
    double fraction = sum->samples ? share->weight / sum->weight : 1;
    double error = sum->samples ? error_of_fraction(fraction, (double)sum->samples) : 0;
    *line = (struct offcpu_line){OFFCPU_SOFTIRQ, whole->name, share->key.handler, .text = share->key.handler};
    line->figures = (struct offcpu_figures){
        .method = all->method == OFFCPU_DECLINED || !sum->samples ? all->method : OFFCPU_ESTIMATED,
        .is_lower_bound = all->is_lower_bound,
        .has_samples = true,
        .samples = share->samples,
        .total_ns = saturating_round(fraction * (double)all->total_ns),
        .error_ns =
            saturating_round(error_of_independent(error * (double)all->total_ns, fraction * (double)all->error_ns)),
    };
    return true;
}

bool handlers_split(const struct table *shares, const struct coverage *coverage, const struct offcpu_line *whole,
                    struct array *lines)
{
    struct share sum = {0};
    TABLE_FOR_EACH (const struct share, share, shares) {
        sum.samples += belongs_to(share, whole, coverage) ? share->samples : 0;
        sum.weight += belongs_to(share, whole, coverage) ? share->weight : 0;
    }
    TABLE_FOR_EACH (const struct share, share, shares) {
        if (belongs_to(share, whole, coverage) && !add_line(lines, whole, share, &sum))
            return false;
    }
    return sum.samples || add_line(lines, whole, &sum, &sum);
}
