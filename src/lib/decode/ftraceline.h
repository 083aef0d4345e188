/*
 * Splits one line of ftrace text into its columns:
 *
 *     [INSTANCE:] TASK-TID [(TGID)] [CPU] [FLAGS] SECONDS: [(+DIFFERENCE)] EVENT: FIELDS
 */
#pragma once

#include "base/cursor.h"
#include "offcpu.h"

enum line_type {
    LINE_OTHER,
    LINE_COMMENT,
    LINE_HEADER, /* the first line of `trace` or of `trace-cmd report` */
    LINE_EVENT,
    LINE_EVENT_IN_TICKS,
    LINE_LOST,
};

struct line {
    enum line_type type;
    struct offcpu_place place; /* LINE_LOST: the CPU alone */
    uint64_t lost;
    uint32_t overwritten_cpus; /* LINE_LOST: the number of rings, if the events were lost before the first line */

    struct text task; /* empty if the kernel has forgotten the name */
    bool has_flags;
    uint8_t flags; /* as in common_flags */
    struct text event;
    struct text fields;
};

struct line line_parse(struct text text);
