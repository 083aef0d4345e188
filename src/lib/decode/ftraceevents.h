/* The events that we read from ftrace text, and the payloads that we rebuild from their printed fields. */
#pragma once

#include "decode/ftraceline.h"

#define FTRACE_EVENT_COUNT 36
#define FTRACE_NO_EVENT FTRACE_EVENT_COUNT

/* In this machine's byte order. */
struct ftrace_payload {
    uint64_t subject;
    uint32_t detail;
    uint32_t name_location;
    uint8_t common_flags;
    char name[71];
};

struct ftrace_fields {
    struct ftrace_payload payload;

    /* What the scheduler's events say about threads */
    struct text own_name;
    struct text subject_name;
    bool starts_subject;
    bool ends_thread;
};

size_t ftrace_event_named(struct text name);
/* Whether a line that cannot be parsed may have been one of our events. */
bool ftrace_event_occurs_in(struct text text);
struct offcpu_event ftrace_event_describe(size_t event, bool has_flags);
bool ftrace_event_parse(size_t event, const struct line *line, struct ftrace_fields *fields);
