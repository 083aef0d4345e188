#include "os/errors.h"

#include <stdarg.h>
#include <stdio.h>

/* The length of the UTF-8 character here, or 0 if it is none or a control character. */
static size_t printable_length(const unsigned char *text)
{
    if (*text < 0x80)
        return *text >= ' ' && *text != 0x7f;
    size_t length = 2 + (size_t)(*text >= 0xe0) + (size_t)(*text >= 0xf0);
    unsigned long character = *text & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((text[i] & 0xc0U) != 0x80)
            return 0;
        character = character << 6U | (text[i] & 0x3fU);
    }
    static const unsigned long lowest[] = {[2] = 0xa0, [3] = 0x800, [4] = 0x10000};
    bool is_surrogate = character >= 0xd800 && character < 0xe000;
    return *text >= 0xc2 && *text <= 0xf4 && character >= lowest[length] && character <= 0x10ffff && !is_surrogate
               ? length
               : 0;
}

size_t printable_prefix(const char *text)
{
    size_t size = 0;
    for (size_t length; (length = printable_length((const unsigned char *)text + size));)
        size += length;
    return size;
}

void print_escaped(const char *text)
{
    while (*text) {
        text += fwrite(text, 1, printable_prefix(text), stderr);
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
