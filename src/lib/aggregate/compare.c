#include "aggregate/compare.h"

#include "aggregate/groups.h"
#include "base/statistics.h"

#include <math.h>
#include <stdlib.h>

/* Two methods can differ by this share on the same load. */
#define METHOD_ALLOWANCE 0.25

struct line_of_run {
    const struct offcpu_line *line;
    size_t side;
    size_t run;
};

struct line_rates {
    struct rates ns_per_second;
    struct rates ns_per_interval;
    struct rates intervals_per_second;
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

static void add_rate(struct rates *rates, double value, double error, const struct offcpu_figures *figures)
{
    rates->items[rates->count++] = (struct rate){value, error, figures->is_lower_bound};
}

/* `line` is NULL if the run has none. */
static void add_run(struct line_rates *rates, const struct summary *summary, enum offcpu_kind kind,
                    const struct offcpu_line *line)
{
    const struct kind_summary known = summary->kinds[kind];
    const struct offcpu_figures absent = {
        .method = known.has_time ? OFFCPU_MEASURED : OFFCPU_DECLINED,
        .has_count = known.has_time && summary->statement.grouping != OFFCPU_BY_HANDLER,
        .is_lower_bound = !known.is_exact,
    };
    const struct offcpu_figures *figures = line ? &line->figures : &absent;
    double seconds = summary->statement.end > summary->statement.start
                         ? (double)(summary->statement.end - summary->statement.start) / 1e9
                         : NAN;
    double total = figures->method == OFFCPU_DECLINED ? NAN : (double)figures->total_ns;
    double count = figures->has_count ? (double)figures->count : NAN;
    double error = error_of_total(figures);
    add_rate(&rates->ns_per_second, total / seconds, error / seconds, figures);
    add_rate(&rates->intervals_per_second, count / seconds, sqrt(count) * Z_95 / seconds, figures);
    /* A run without such an interval says nothing about their length. */
    if (count != 0)
        add_rate(&rates->ns_per_interval, total / count, error / count, figures);
}

static int compare_lines(const void *first, const void *second)
{
    return line_compare(((const struct line_of_run *)first)->line, ((const struct line_of_run *)second)->line);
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

static bool list_lines(const struct summary *summary, size_t side, size_t run, struct array *lines)
{
    for (size_t i = 0; i < summary->statement.group_count; i++) {
        for (size_t j = 0; j < summary->statement.groups[i].line_count; j++) {
            struct line_of_run *line = array_append(lines, sizeof(*line));
            if (!line)
                return false;
            *line = (struct line_of_run){&summary->statement.groups[i].lines[j], side, run};
        }
    }
    return true;
}

/* The lines have one key. */
static struct offcpu_difference difference_of(const struct runs sides[2], const struct line_of_run *first,
                                              const struct line_of_run *end)
{
    const struct offcpu_line *lines[2][MAX_RUNS] = {0};
    double allowance = 0;
    for (const struct line_of_run *each = first; each < end; each++) {
        lines[each->side][each->run] = each->line;
        allowance = each->line->figures.method != first->line->figures.method ? METHOD_ALLOWANCE : allowance;
    }
    struct line_rates rates[2] = {0};
    for (size_t side = 0; side < 2; side++) {
        for (size_t run = 0; run < sides[side].count; run++)
            add_run(&rates[side], sides[side].items[run], first->line->kind, lines[side][run]);
    }
    return (struct offcpu_difference){
        first->line,
        change_of(&rates[0].ns_per_second, &rates[1].ns_per_second, allowance),
        change_of(&rates[0].ns_per_interval, &rates[1].ns_per_interval, allowance),
        change_of(&rates[0].intervals_per_second, &rates[1].intervals_per_second, 0),
    };
}

struct offcpu_difference *compare_runs(const struct runs sides[2], size_t *count)
{
    struct array list = {0};
    bool is_listed = true;
    for (size_t side = 0; side < 2; side++) {
        for (size_t run = 0; run < sides[side].count; run++)
            is_listed = is_listed && list_lines(sides[side].items[run], side, run, &list);
    }
    array_sort(&list, sizeof(struct line_of_run), compare_lines);
    const struct line_of_run *lines = list.items;
    struct offcpu_difference *differences = is_listed ? calloc(list.count + 1, sizeof(*differences)) : NULL;
    *count = 0;
    for (size_t first = 0, end = 0; differences && first < list.count; first = end) {
        while (end < list.count && compare_lines(&lines[first], &lines[end]) == 0)
            end++;
        differences[(*count)++] = difference_of(sides, &lines[first], &lines[end]);
    }
    array_deinit(&list);
    if (differences)
        qsort(differences, *count, sizeof(*differences), compare_differences);
    return differences;
}

bool are_equally_inflated(const struct runs sides[2], enum offcpu_kind kind, const char *name)
{
    size_t inflated_count = 0;
    for (size_t side = 0; side < 2; side++) {
        for (size_t run = 0; run < sides[side].count; run++)
            inflated_count += summary_bias(sides[side].items[run], kind, name) == BIAS_INFLATED;
    }
    return !inflated_count || inflated_count == sides[0].count + sides[1].count;
}

void doubt_unequal_biases(const struct runs sides[2], struct offcpu_difference *difference)
{
    if (!are_equally_inflated(sides, difference->line->kind, difference->line->name) &&
        difference->ns_per_second.before > 0 && difference->ns_per_second.after > 0)
        difference->ns_per_second.trend = difference->ns_per_interval.trend = OFFCPU_TREND_UNKNOWN;
}
