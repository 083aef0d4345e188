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

void handlers_init(struct handlers *handlers)
{
    table_init(&handlers->shares, sizeof(struct share_key), sizeof(struct share));
}

void handlers_deinit(struct handlers *handlers)
{
    table_deinit(&handlers->shares, NULL);
}

bool handlers_add(struct handlers *handlers, const struct span *span)
{
    const struct handler_sample *sample = span->handler;
    struct share *share = table_obtain(
        &handlers->shares, &(struct share_key){sample->softirq, sample->handler, sample->is_recording_cost});
    if (share) {
        share->samples++;
        share->weight += (double)span->net_ns;
    }
    return share;
}

struct split {
    const struct offcpu_line *whole;
    bool includes_recording;
    struct share sum;
    struct array *lines;
    bool out_of_memory;
};

static bool belongs_to(const struct split *split, const struct share *share)
{
    return strcmp(share->key.softirq, split->whole->name) == 0 &&
           (split->includes_recording || !share->key.is_recording_cost);
}

static void add_to_sum(void *context, void *entry)
{
    struct split *split = context;
    const struct share *share = entry;
    if (belongs_to(split, share)) {
        split->sum.samples += share->samples;
        split->sum.weight += share->weight;
    }
}

/* The further end of Wilson's 95% interval, which also holds for a few samples. */
static double error_of_fraction(double fraction, double samples)
{
    double z_squared = Z_95 * Z_95;
    double centre = (fraction * samples + z_squared / 2) / (samples + z_squared);
    double half_width = Z_95 * sqrt(fraction * (1 - fraction) * samples + z_squared / 4) / (samples + z_squared);
    return fabs(centre - fraction) + half_width;
}

static struct offcpu_line *add_line(struct split *split)
{
    struct offcpu_line *line = array_append(split->lines, sizeof(*line));
    split->out_of_memory |= !line;
    if (line)
        *line = (struct offcpu_line){.kind = OFFCPU_SOFTIRQ, .name = split->whole->name};
    return line;
}

static void add_share(void *context, void *entry)
{
    struct split *split = context;
    const struct share *share = entry;
    struct offcpu_line *line = belongs_to(split, share) ? add_line(split) : NULL;
    if (!line)
        return;
    line->text = share->key.handler;
    line->has_key = line->text;

    const struct offcpu_figures *whole = &split->whole->figures;
    double fraction = share->weight / split->sum.weight;
    double error = error_of_fraction(fraction, (double)split->sum.samples);
    line->figures = (struct offcpu_figures){
        .method = whole->method == OFFCPU_DECLINED ? OFFCPU_DECLINED : OFFCPU_ESTIMATED,
        .is_lower_bound = whole->is_lower_bound,
        .has_samples = true,
        .samples = share->samples,
        .total_ns = saturating_round(fraction * (double)whole->total_ns),
        .error_ns =
            saturating_round(error_of_independent(error * (double)whole->total_ns, fraction * (double)whole->error_ns)),
    };
}

bool handlers_split(const struct handlers *handlers, const struct coverage *coverage, const struct offcpu_line *whole,
                    struct array *lines)
{
    bool includes_recording = whole->figures.method == OFFCPU_MEASURED && coverage->measures_recording_cost;

    struct split split = {.whole = whole, .includes_recording = includes_recording, .lines = lines};
    table_visit(&handlers->shares, add_to_sum, &split);
    table_visit(&handlers->shares, add_share, &split);

    /* No sample hit this softirq, so all of its time stands under no handler. */
    struct offcpu_line *line = split.sum.samples ? NULL : add_line(&split);
    if (line)
        line->figures = (struct offcpu_figures){
            .method = whole->figures.method,
            .is_lower_bound = whole->figures.is_lower_bound,
            .has_samples = true,
            .total_ns = whole->figures.total_ns,
            .error_ns = whole->figures.error_ns,
        };
    return !split.out_of_memory;
}
