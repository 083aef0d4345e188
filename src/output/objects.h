/* The rows that JSON and CSV share. Every row of a report has the same keys. Each returns NULL when out of memory. */
#pragma once

#include "aggregate/results.h"

#include <jansson.h>

json_t *figure_value(bool is_known, uint64_t value);
/* Adds the second object's keys to the first, and frees it. */
json_t *joined(json_t *first, json_t *second);

/* Appends the item. If that fails, it frees the array. */
json_t *appended(json_t *array, json_t *item);

json_t *thread_object(const struct offcpu_thread *thread);
json_t *line_object(const struct summary *summary, const struct offcpu_line *line);
json_t *durations_object(const struct offcpu_figures *figures);
/* Four keys that start with the name. */
json_t *change_object(const char *name, const struct offcpu_change *change);
json_t *difference_object(enum offcpu_grouping grouping, const struct offcpu_difference *difference);
