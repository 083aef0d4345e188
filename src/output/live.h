/* The tables of the live view. */
#pragma once

#include "output/grid.h"

#define MAX_SLOW_LINES 16

/* A slow interval, which outlives the summary that it came from. */
struct slow_line {
    struct label_text thread;
    struct cell what;

    uint64_t start;
    uint64_t wall_time_ns;
    uint64_t ns;
    bool is_unfinished;
    struct label_text cause;
};

/* Likewise */
struct incident_line {
    struct label_text subject;
    uint64_t wall_time_ns;
    uint64_t ns;
    bool is_unfinished;
    struct label_text gist;
};

/* Set the grouping, the order and the threshold, and zero the rest. */
struct live_view {
    struct thread_groups groups;
    uint64_t slow_ns;
    const struct summary *summary;
    struct array slow_lines;     /* the latest first */
    struct array incident_lines; /* likewise */
    bool has_seen_mutex;
};

void live_view_deinit(struct live_view *view);
/* Moves on to the next interval. Returns false when out of memory, which a summary of NULL means too. */
bool live_view_take(struct live_view *view, const struct summary *summary);
bool live_view_has_column(const struct live_view *view, enum activity part);
/* The order that a name for --sort or a key stands for. They return false if there is none. */
bool live_order_named(const char *name, enum activity *order);
bool live_order_of_key(int key, enum activity *order);

/* Returns false when out of memory. */
bool print_live_tables(struct page *page, const struct live_view *view, bool with_notes);
void print_live_messages(struct page *page, const struct live_view *view, bool with_notes);
