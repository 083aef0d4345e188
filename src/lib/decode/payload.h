/* Reads the fields of a tracepoint's payload. Every read is checked against the payload's size. */
#ifndef OFFCPU_DECODE_PAYLOAD_H
#define OFFCPU_DECODE_PAYLOAD_H

#include "offcpu.h"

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

#endif
