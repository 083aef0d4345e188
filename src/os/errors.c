#include "os/errors.h"

#include "base/printable.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void print_escaped(const char *text)
{
    for (const char *end = text + strlen(text); text < end;) {
        text += fwrite(text, 1, harmless_prefix(text, (size_t)(end - text)), stderr);
        if (*text)
            fprintf(stderr, "\\x%02x", (unsigned char)*text++);
    }
}

void print_error(const char *subject, const char *cause)
{
    fputs("hotspot-softirq: ", stderr);
    print_escaped(subject);
    fputs(": ", stderr);
    print_escaped(cause);
    fputc('\n', stderr);
}

bool print_failure(const char *subject, const char *format, ...)
{
    char cause[8192];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof(cause), format, arguments);
    va_end(arguments);
    print_error(subject, cause);
    return false;
}

bool fail(struct failure *failure, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(failure->cause, sizeof(failure->cause), format, arguments);
    va_end(arguments);
    return false;
}
