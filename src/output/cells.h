/* Figures and names as a table shows them. */
#pragma once

#include "aggregate/results.h"
#include "base/cursor.h"
#include "output/widths.h"

struct cell {
    char text[128];
};

/* Longer ones are cut. */
struct label_text {
    char text[256];
};

__attribute__((format(printf, 1, 2))) struct cell cell_of(const char *format, ...);
__attribute__((format(printf, 1, 2))) struct label_text label_text_of(const char *format, ...);
/* Ends with "..." if the text is wider. */
struct label_text shortened(const char *text, int width);
struct cell count_cell(uint64_t count);
struct cell duration_cell(double ns);
/* Three digits, for figures that are not exact. */
struct cell rough_duration_cell(double ns);
/* Seconds, as perf prints them and --time takes them. */
struct cell time_cell(uint64_t ns);
/* ISO 8601, in UTC. */
struct cell wall_time_cell(uint64_t ns);
/* The time of day in UTC, with that many digits of its fraction */
struct cell clock_cell(uint64_t wall_time_ns, int digits);
/* A time of the recording, as --time takes it: of the day if that is known. */
struct cell moment_cell(const struct summary *summary, uint64_t time);
/* "?" if it is unknown, and "< 3.05 ms" if only that is known. */
struct cell total_cell(const struct offcpu_figures *figures);
/* Such as "scaled +-3%". */
struct cell method_cell(enum offcpu_method method, uint64_t error_ns, uint64_t total_ns);

struct label_text thread_label(const struct offcpu_thread *thread);
/* Such as "worker-* (500 threads)". */
struct label_text pool_label(const struct pool *pool);
/* Empty by name. */
struct label_text key_label(enum offcpu_grouping grouping, const struct offcpu_line *line);
/* The key and the name. */
struct label_text line_label(enum offcpu_grouping grouping, const struct offcpu_line *line);

static inline uint64_t average_ns(const struct offcpu_figures *figures)
{
    return figures->total_ns / figures->count + (figures->total_ns % figures->count >= (figures->count + 1) / 2);
}

/* The error is as large as the figure. */
static inline bool is_only_upper_bound(const struct offcpu_figures *figures)
{
    return figures->method != OFFCPU_DECLINED && figures->error_ns && figures->error_ns >= figures->total_ns;
}

static inline bool has_average(const struct offcpu_figures *figures)
{
    return figures->method != OFFCPU_DECLINED && !is_only_upper_bound(figures) && figures->has_count && figures->count;
}

static inline const char *stall_kind_name(const struct offcpu_stall *stall)
{
    return stall->is_wait ? "wait" : offcpu_kind_name(stall->interval.kind);
}
