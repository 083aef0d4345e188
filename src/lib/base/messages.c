#include "base/messages.h"

#include "base/printable.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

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

void messages_add_foreign(struct messages *messages, enum offcpu_severity severity, const char *text)
{
    char *printable = malloc(PRINTABLE_SIZE(strlen(text)));
    messages->out_of_memory |= !printable;
    if (!printable)
        return;
    /* The text may have been escaped before, so backslashes stay. */
    for (char *end = printable;; *end++ = *text++) {
        size_t length = strcspn(text, "\\");
        end = make_printable(end, text, length);
        text += length;
        if (!*text)
            break;
    }
    messages_add(messages, severity, "%s", printable);
    free(printable);
}

void messages_append(struct messages *messages, const struct messages *more)
{
    ARRAY_FOR_EACH (const struct offcpu_message, message, &more->items)
        messages_add(messages, message->severity, "%s", message->text);
}

const struct offcpu_message *messages_at(const struct messages *messages, size_t index)
{
    return array_at(&messages->items, index, sizeof(struct offcpu_message));
}
