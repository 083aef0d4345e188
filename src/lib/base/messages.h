/* Warnings and notes for the user. A zeroed list is empty. */
#pragma once

#include "base/array.h"
#include "offcpu.h"

struct messages {
    struct array items;
    bool out_of_memory;
};

void messages_deinit(struct messages *messages);

/* hotspot shows the text as HTML, so it must not hold names from the recording. */
__attribute__((format(printf, 3, 4))) void messages_add(struct messages *messages, enum offcpu_severity severity,
                                                        const char *format, ...);
/* For a text that may hold any bytes. It is made printable. */
void messages_add_foreign(struct messages *messages, enum offcpu_severity severity, const char *text);
void messages_append(struct messages *messages, const struct messages *more);
const struct offcpu_message *messages_at(const struct messages *messages, size_t index);
