#include "decode/payload.h"

#include <string.h>

struct payload_field payload_field_named(const struct offcpu_event *event, const char *name)
{
    for (size_t i = 0; i < event->field_count; i++) {
        if (strcmp(event->fields[i].name, name) == 0)
            return (struct payload_field){event->fields[i].offset, event->fields[i].size};
    }
    return (struct payload_field){0};
}

bool payload_text(const struct payload *payload, struct payload_field field, const char **text, size_t *length)
{
    uint64_t location;
    if (!payload_number(payload, field, &location))
        return false;

    /* The upper half is the length, which old kernels leave out. The text ends in a NUL anyway. */
    size_t offset = location & 0xffff;
    if (offset >= payload->size)
        return false;
    *text = (const char *)payload->bytes + offset;
    *length = strnlen(*text, payload->size - offset);
    return true;
}
