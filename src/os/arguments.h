/* A command line that is being built. A zeroed one is empty. Running out of memory ends the program. */
#pragma once

#include "base/array.h"

#include <stdio.h>

struct arguments {
    struct array items; /* of strings, followed by NULL */
};

void arguments_deinit(struct arguments *arguments);

__attribute__((format(printf, 2, 3))) void arguments_add(struct arguments *arguments, const char *format, ...);
/* `more` ends with NULL. */
void arguments_add_all(struct arguments *arguments, char *const *more);
char *const *arguments_vector(const struct arguments *arguments);

static inline size_t arguments_count(const struct arguments *arguments)
{
    return arguments->items.count ? arguments->items.count - 1 : 0;
}

#define ARGUMENTS_FOR_EACH(name, arguments) for (char *const *(name) = arguments_vector(arguments); *(name); (name)++)

/* One line that a POSIX shell reads back as the same words. */
void arguments_print(const struct arguments *arguments, FILE *out);
