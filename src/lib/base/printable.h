/* Anything can be in a name, and names end up in JSON and on terminals. */
#ifndef OFFCPU_BASE_PRINTABLE_H
#define OFFCPU_BASE_PRINTABLE_H

#include <stddef.h>

#define PRINTABLE_SIZE(length) (4 * (length) + 1)

/* Spells a backslash, and each byte that is not printable ASCII, as \xNN. */
void make_printable(char *printable, const char *name, size_t length);

#endif
