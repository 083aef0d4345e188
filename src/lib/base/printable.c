#include "base/printable.h"

#include <stdio.h>

void make_printable(char *printable, const char *name, size_t length)
{
    for (size_t i = 0; i < length; i++) {
        if (name[i] >= ' ' && name[i] <= '~' && name[i] != '\\')
            *printable++ = name[i];
        else
            printable += snprintf(printable, PRINTABLE_SIZE(1), "\\x%02x", (unsigned char)name[i]);
    }
    *printable = '\0';
}
