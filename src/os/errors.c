#include "os/errors.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>

void print_error(const char *subject, const char *cause)
{
    fputs("hotspot-softirq: ", stderr);
    for (; *subject; subject++)
        fputc(iscntrl((unsigned char)*subject) ? '?' : *subject, stderr);
    fprintf(stderr, ": %s\n", cause);
}

bool fail(struct failure *failure, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(failure->cause, sizeof(failure->cause), format, arguments);
    va_end(arguments);
    return false;
}
