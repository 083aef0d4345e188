/* Reads the fields of a tracepoint's payload. Every read is checked against the payload's size. */
#pragma once

#include "offcpu.h"

#include <string.h>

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

static inline bool payload_number(const struct payload *payload, struct payload_field field, uint64_t *number)
{
    if (field.size == 0 || field.size > sizeof(*number) || (uint64_t)field.offset + field.size > payload->size)
        return false;

    const unsigned char *bytes = payload->bytes + field.offset;
    uint64_t value = 0;
    /* The usual sizes compile to one load. */
    if (field.size == 4 && !payload->big_endian)
        value = (uint32_t)bytes[3] << 24 | (uint32_t)bytes[2] << 16 | (uint32_t)bytes[1] << 8 | bytes[0];
    else if (field.size == 8 && payload->big_endian == (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__))
        memcpy(&value, bytes, sizeof(value));
    else if (field.size == 1)
        value = *bytes;
    else
        for (uint32_t i = 0; i < field.size; i++)
            value = value << 8 | bytes[payload->big_endian ? i : field.size - 1 - i];
    *number = value;
    return true;
}

/* Reads a `__data_loc char[]` field. The text is not terminated. */
bool payload_text(const struct payload *payload, struct payload_field field, const char **text, size_t *length);
