/* Reads the feature "tracing data": the formats of the tracepoints, and the kernel symbols behind them. */
#pragma once

#include "base/array.h"
#include "perfdata/bytes.h"

/* `text` is that of tracefs's file "format". Returns false to stop. */
typedef bool format_visitor(void *context, const char *system, struct bytes text);

/* `visit` may be NULL. Returns the list of the kernel's symbols, which perf leaves empty. After a fault it has overrun.
 */
struct bytes walk_formats(struct bytes data, format_visitor *visit, void *context);

/* Its texts lie in `text`. A zeroed one is empty. */
struct event_format {
    char *text;
    uint64_t id;
    const char *name;
    struct array fields; /* of struct offcpu_field */
};

/* Returns false when out of memory. */
bool event_format_init(struct event_format *format, struct bytes text);
void event_format_deinit(struct event_format *format);
