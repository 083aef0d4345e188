#include "base/messages.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

void messages_deinit(struct messages *messages)
{
    ARRAY_FOR_EACH (struct offcpu_message, message, &messages->items)
        free((char *)message->text);
    array_deinit(&messages->items);
}

void messages_add(struct messages *messages, enum offcpu_severity severity, const char *format, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, format);
    if (vasprintf(&text, format, arguments) < 0)
        text = NULL;
    va_end(arguments);

    struct offcpu_message *message = text ? array_append(&messages->items, sizeof(*message)) : NULL;
    if (!message) {
        free(text);
        messages->out_of_memory = true;
        return;
    }
    *message = (struct offcpu_message){severity, text};
}

const struct offcpu_message *messages_at(const struct messages *messages, size_t index)
{
    return array_at(&messages->items, index, sizeof(struct offcpu_message));
}
