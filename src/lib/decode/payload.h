/* Reads the fields of a tracepoint's payload. Every read is checked against the payload's size. */
#pragma once

#include "offcpu.h"

/* The bits of common_flags */
enum {
    TRACE_FLAG_HARDIRQ = 0x08,
    TRACE_FLAG_SOFTIRQ = 0x10,
    TRACE_FLAG_NMI = 0x40,
    TRACE_FLAGS_OF_CONTEXT = TRACE_FLAG_HARDIRQ | TRACE_FLAG_SOFTIRQ | TRACE_FLAG_NMI,
};

struct payload {
    const unsigned char *bytes;
    size_t size;
    bool big_endian;
};

/* The size is 0 if the event has no such field. */
struct payload_field {
    uint32_t offset;
    uint32_t size;
};

struct payload_field payload_field_named(const struct offcpu_event *event, const char *name);

bool payload_number(const struct payload *payload, struct payload_field field, uint64_t *number);
/* Reads a `__data_loc char[]` field. The text is not terminated. */
bool payload_text(const struct payload *payload, struct payload_field field, const char **text, size_t *length);
