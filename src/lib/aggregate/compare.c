/* Compares two summaries, per second and per interval. */
#include "aggregate/change.h"
#include "aggregate/groups.h"
#include "base/statistics.h"

#include <math.h>
#include <stdlib.h>

/* Two methods can differ by this share on the same load. */
#define METHOD_ALLOWANCE 0.25

struct side {
    const struct offcpu_line *line;
    bool is_after;
};

struct rates {
    struct rate ns_per_second;
    struct rate ns_per_interval;
    struct rate intervals_per_second;
};

/* A measured total is exact, but another run would draw other lengths from the same distribution. */
static double error_of_total(const struct offcpu_figures *figures)
{
    if (!figures->has_durations)
        return (double)figures->error_ns;
    if (figures->count < 2)
        return (double)figures->total_ns;
    return student_95((double)figures->count - 1) * figures->deviation_ns * sqrt((double)figures->count);
}

static struct rates rates_of(const struct offcpu_statement *summary, enum offcpu_kind kind,
                             const struct offcpu_line *line)
{
    const struct kind_summary known = summary_of_kind(summary, kind);
    const struct offcpu_figures absent = {
        .method = known.has_time ? OFFCPU_MEASURED : OFFCPU_DECLINED,
        .has_count = known.has_time && summary->grouping != OFFCPU_BY_HANDLER,
        .is_lower_bound = !known.is_exact,
    };
    const struct offcpu_figures *figures = line ? &line->figures : &absent;
    double seconds = summary->end > summary->start ? (double)(summary->end - summary->start) / 1e9 : NAN;
    double total = figures->method == OFFCPU_DECLINED ? NAN : (double)figures->total_ns;
    double count = figures->has_count ? (double)figures->count : NAN;
    double divisor = count > 0 ? count : NAN;
    double error = error_of_total(figures);
    return (struct rates){
        {total / seconds, error / seconds, figures->is_lower_bound},
        {total / divisor, error / divisor, figures->is_lower_bound},
        {count / seconds, sqrt(count) * Z_95 / seconds, figures->is_lower_bound},
    };
}

static int compare_sides(const void *first, const void *second)
{
    return line_compare(((const struct side *)first)->line, ((const struct side *)second)->line);
}

static double size_of(const struct offcpu_difference *difference)
{
    double size = fabs(difference->ns_per_second.after - difference->ns_per_second.before);
    return isnan(size) ? -1 : size;
}

static int compare_differences(const void *first_difference, const void *second_difference)
{
    const struct offcpu_difference *first = first_difference;
    const struct offcpu_difference *second = second_difference;
    if (first->line->kind == second->line->kind && size_of(first) != size_of(second))
        return size_of(first) > size_of(second) ? -1 : 1;
    return line_compare(first->line, second->line);
}

/* Counts the lines, and lists them unless `sides` is NULL. */
static size_t list_lines(const struct offcpu_statement *summary, bool is_after, struct side *sides)
{
    size_t count = 0;
    for (size_t i = 0; i < summary->group_count; i++) {
        for (size_t j = 0; j < summary->groups[i].line_count; j++, count++) {
            if (sides)
                sides[count] = (struct side){&summary->groups[i].lines[j], is_after};
        }
    }
    return count;
}

struct offcpu_difference *compare_summaries(const struct offcpu_statement *before, const struct offcpu_statement *after,
                                            size_t *count)
{
    size_t side_count = list_lines(before, false, NULL) + list_lines(after, true, NULL);
    struct side *sides = calloc(side_count + 1, sizeof(*sides));
    struct offcpu_difference *differences = sides ? calloc(side_count + 1, sizeof(*differences)) : NULL;
    if (!differences) {
        free(sides);
        return NULL;
    }
    list_lines(after, true, sides + list_lines(before, false, sides));
    qsort(sides, side_count, sizeof(*sides), compare_sides);

    *count = 0;
    for (size_t i = 0; i < side_count;) {
        const struct offcpu_line *line = sides[i].line;
        const struct offcpu_line *lines[2] = {NULL, NULL};
        for (; i < side_count && line_compare(sides[i].line, line) == 0; i++)
            lines[sides[i].is_after] = sides[i].line;
        struct rates old = rates_of(before, line->kind, lines[0]);
        const struct rates new = rates_of(after, line->kind, lines[1]);
        bool methods_differ = lines[0] && lines[1] && lines[0]->figures.method != lines[1]->figures.method;
        double allowance = methods_differ ? METHOD_ALLOWANCE : 0;

        differences[(*count)++] = (struct offcpu_difference){
            line,
            change_of(&old.ns_per_second, &new.ns_per_second, allowance),
            change_of(&old.ns_per_interval, &new.ns_per_interval, allowance),
            change_of(&old.intervals_per_second, &new.intervals_per_second, 0),
        };
    }
    free(sides);
    qsort(differences, *count, sizeof(*differences), compare_differences);
    return differences;
}

void doubt_unequal_biases(const struct offcpu_statement *before, const struct offcpu_statement *after,
                          struct offcpu_difference *difference)
{
    const struct offcpu_line *line = difference->line;
    bool was_inflated = summary_bias(before, line->kind, line->name) == BIAS_INFLATED;
    bool is_inflated = summary_bias(after, line->kind, line->name) == BIAS_INFLATED;
    if (was_inflated != is_inflated && difference->ns_per_second.before > 0 && difference->ns_per_second.after > 0)
        difference->ns_per_second.trend = difference->ns_per_interval.trend = OFFCPU_TREND_UNKNOWN;
}
