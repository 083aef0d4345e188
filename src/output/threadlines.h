/* The threads and pools that a report shows, and its words for the parts of their time. */
#pragma once

#include "output/cells.h"
#include "output/formats.h"

struct thread_line {
    struct wall_split split;
    const struct pool *pool; /* NULL for one thread */
    const char *side;        /* of a comparison, or NULL */
};

/* These two return false when out of memory. The most active come first. */
bool thread_lines_list(const struct page *page, const struct summary *summary, struct array *lines);
bool thread_lines_append(struct array *lines, const struct thread_line *line);
/* NULL if the thread has a line of its own. */
const struct pool *thread_lines_pool(const struct page *page, const struct summary *summary,
                                     const struct thread *thread);
struct label_text thread_line_label(const struct thread_line *line);
/* Such as "measured, at least" */
struct cell thread_lines_method(const struct summary *summary, const struct array *lines);

const char *part_title(enum activity part, bool is_sleep_idle);
/* NULL where the title says it all. */
const char *part_meaning(enum activity part, bool is_sleep_idle);
