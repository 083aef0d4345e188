/*
 * Answers a query about a recording: where each thread's time went, and the intervals grouped by a key. The names mean:
 *
 *     ledger     the sums for one query, which are collected during the first pass
 *     replay     the second pass, which only a query for user stacks needs
 *     statement  the summary that answers the query
 *     budget     one thread's wall time, split into its uses
 *
 * Memory grows with the number of threads and keys, not with that of intervals. Every text in the results is printable
 * UTF-8, as a row's name is.
 */
#ifndef OFFCPU_LEDGER_H
#define OFFCPU_LEDGER_H

#include "offcpu.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The query */

enum offcpu_grouping {
    OFFCPU_BY_NAME,
    OFFCPU_BY_THREAD,
    OFFCPU_BY_CPU,
    OFFCPU_BY_CALLER,
    OFFCPU_BY_HANDLER, /* softirqs only */
    OFFCPU_BY_ADDRESS, /* locks only */
    OFFCPU_BY_CGROUP,
    OFFCPU_BY_STACK, /* the thread's name and the frames, outermost first, joined by ';' */
};

enum offcpu_order {
    OFFCPU_ORDER_TOTAL,
    OFFCPU_ORDER_COUNT,
    OFFCPU_ORDER_AVERAGE,
    OFFCPU_ORDER_MAX,
    OFFCPU_ORDER_MIN,
};

struct offcpu_range {
    uint64_t first;
    uint64_t last;
};

/* A filter passes what matches any of its items, and everything if it has none. */
struct offcpu_number_filter {
    const struct offcpu_range *items;
    size_t count;
};

struct offcpu_name_filter {
    const char *const *items;
    size_t count;
};

struct offcpu_query {
    enum offcpu_grouping grouping;
    enum offcpu_order order;
    unsigned kinds; /* a bit for each offcpu_kind */
    size_t top;     /* groups of each kind; 0 for all */
    size_t slowest; /* intervals of each kind */

    /* Intervals that begin in this range count whole. The threads' time is cut at its ends. */
    uint64_t from;
    uint64_t to; /* 0 for the end */
    struct offcpu_number_filter cpus;
    struct offcpu_number_filter tids;
    struct offcpu_number_filter pids;
    struct offcpu_name_filter cgroups;

    /* Each of these also leaves out the other kinds. */
    struct offcpu_name_filter lock_types;
    struct offcpu_name_filter locks;       /* symbols, or addresses in hexadecimal */
    struct offcpu_name_filter lock_frames; /* a part of any kernel function in the stack */
};

/* The results */

#define OFFCPU_HISTOGRAM_SIZE 65

struct offcpu_figures {
    enum offcpu_method method;
    bool is_lower_bound;
    bool has_samples;
    bool has_count;
    bool has_durations;
    bool has_failures;
    bool has_off_cpu;

    uint64_t samples; /* by name: entries in the file; by handler: clock samples */
    uint64_t count;
    uint64_t total_ns; /* unless declined, as is the error */
    uint64_t error_ns;
    uint64_t off_cpu_ns;

    /* With has_durations. The percentiles are within 1.6% of an interval's true length; from BPF, within 7%. */
    uint64_t min_ns;
    uint64_t max_ns;
    uint64_t max_at;
    uint64_t p50_ns;
    uint64_t p99_ns;
    double deviation_ns;
    uint64_t histogram[OFFCPU_HISTOGRAM_SIZE]; /* by the number of bits in the length */

    /* With has_failures: calls of a handler that returned "unhandled", or waits that ended without the lock */
    uint64_t failed;
    uint64_t failed_ns;

    /* Locks */
    uint64_t spin_ns;
    uint64_t unfinished;
};

struct offcpu_thread {
    int32_t pid;
    int32_t tid;
    const char *name; /* or NULL */
};

struct offcpu_line {
    enum offcpu_kind kind;
    const char *name; /* NULL in a group's total */

    bool has_key;                /* false by name, and where the key is unknown */
    uint64_t number;             /* the CPU or the lock's address */
    const char *text;            /* the caller, handler, cgroup, stack or lock's symbol; or NULL */
    struct offcpu_thread thread; /* by thread, and in an owner's line */

    struct offcpu_figures figures;
};

/* The lines of one kind that share a key. By name, handler and stack, each line is a group of its own. */
struct offcpu_group {
    struct offcpu_line total;
    const struct offcpu_line *lines;
    size_t line_count;
};

enum offcpu_use {
    OFFCPU_USE_RUNNING,
    OFFCPU_USE_SOFTIRQ,
    OFFCPU_USE_HARDIRQ,
    OFFCPU_USE_LOCK_SPIN,
    OFFCPU_USE_LOCK_SLEEP,
    OFFCPU_USE_OTHER_OFF_CPU,
    OFFCPU_USE_UNKNOWN, /* running or off-CPU */
    OFFCPU_USE_COUNT,
};

/* The uses add up to the wall time. One that is not known is 0, and its time is in the others. */
struct offcpu_budget {
    struct offcpu_thread thread;
    uint64_t wall_ns;
    uint64_t ns[OFFCPU_USE_COUNT];
    bool is_known[OFFCPU_USE_COUNT];
    bool is_lower_bound;

    enum offcpu_method softirq_method;
    uint64_t softirq_error_ns;
    /* What these two leave of the softirq time is of unknown origin. */
    uint64_t own_softirq_ns;
    uint64_t landed_softirq_ns;
};

struct offcpu_slow_interval {
    enum offcpu_kind kind;
    const char *name;
    struct offcpu_thread thread;
    uint32_t cpu;
    uint64_t start;
    uint64_t ns;
    bool is_unfinished;
};

struct offcpu_statement {
    enum offcpu_grouping grouping;
    uint64_t start; /* of the first sample, or of the query's range */
    uint64_t end;
    bool has_kind[OFFCPU_KIND_COUNT]; /* its time is known */
    bool is_exact[OFFCPU_KIND_COUNT]; /* a missing line means exactly zero */

    const struct offcpu_budget *budgets; /* the busiest thread first */
    size_t budget_count;
    const struct offcpu_group *groups; /* by kind, and then in the query's order */
    size_t group_count;
    size_t hidden_groups[OFFCPU_KIND_COUNT];
    const struct offcpu_line *latencies; /* from a softirq's first raise to its entry */
    size_t latency_count;
    const struct offcpu_line *owners; /* waits by the thread that released the lock, with its stack as the text */
    size_t owner_count;
    const struct offcpu_slow_interval *slowest;
    size_t slowest_count;

    uint64_t quality[OFFCPU_REASON_COUNT]; /* of the whole recording */
    const struct offcpu_message *messages; /* the survey's too */
    size_t message_count;
};

/* The ledger */

struct offcpu_ledger;

/* The query's filters must outlive the ledger. Returns NULL when out of memory. */
struct offcpu_ledger *offcpu_ledger_new(const struct offcpu_query *query);
void offcpu_ledger_free(struct offcpu_ledger *ledger);

/* For the offcpu_recording of one survey, which must outlive the ledger. */
const struct offcpu_listener *offcpu_ledger_listener(struct offcpu_ledger *ledger);

struct offcpu_frame {
    const char *function; /* empty if unknown, as is the binary */
    const char *binary;
    bool is_kernel;
    bool is_inlined;
};

struct offcpu_unwinder {
    void *context;
    /* As in offcpu_host. */
    offcpu_stack (*current_stack)(void *context, size_t skipped_frames);
    /* Innermost first. They are valid until the next call. */
    const struct offcpu_frame *(*frames)(void *context, offcpu_stack stack, size_t *count);
};

/* Whether the records have to be replayed, once the survey is finished. */
bool offcpu_ledger_needs_stacks(const struct offcpu_ledger *ledger);
/* `unwinder` is NULL if there are no stacks. It is not used after offcpu_ledger_end_replay(). */
void offcpu_ledger_begin_replay(struct offcpu_ledger *ledger, const struct offcpu_unwinder *unwinder);
int offcpu_ledger_replay(struct offcpu_ledger *ledger, const struct offcpu_record *record);
/* Returns true if the next so many records are not needed. They then count as replayed. */
bool offcpu_ledger_skip(struct offcpu_ledger *ledger, uint64_t record_count);
int offcpu_ledger_end_replay(struct offcpu_ledger *ledger);

/* Adds the host's warning, such as one about a missing binary, to the statement. */
int offcpu_ledger_warn(struct offcpu_ledger *ledger, const char *text);

/* To be called once. The result is the ledger's, or NULL when out of memory. */
const struct offcpu_statement *offcpu_ledger_close(struct offcpu_ledger *ledger);

/* As offcpu_survey_row_bias(), for a line of that statement. A group's total has that of the kind's largest row. */
const char *offcpu_line_bias(const struct offcpu_statement *statement, const struct offcpu_line *line);

/* Comparing two statements */

enum offcpu_trend {
    OFFCPU_TREND_UNKNOWN, /* a figure is missing, or only a lower bound */
    OFFCPU_TREND_WITHIN_ERROR,
    OFFCPU_TREND_CHANGED,
};

/* An unknown figure is NAN. */
struct offcpu_change {
    double before;
    double after;
    double error; /* the 95% bound on their difference */
    enum offcpu_trend trend;
};

struct offcpu_difference {
    const struct offcpu_line *line; /* from either statement, for its names */
    struct offcpu_change ns_per_second;
    struct offcpu_change ns_per_interval;
    struct offcpu_change intervals_per_second;
};

/* One for each line of either, by kind and then the largest change first. free() it. NULL when out of memory. */
struct offcpu_difference *offcpu_compare(const struct offcpu_statement *before, const struct offcpu_statement *after,
                                         size_t *count);

#ifdef __cplusplus
}
#endif

#endif
