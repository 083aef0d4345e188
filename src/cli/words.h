/* A command line that is being built. A zeroed one is empty. Running out of memory ends the program. */
#ifndef CLI_WORDS_H
#define CLI_WORDS_H

#include "base/array.h"

#include <stdio.h>

struct words {
    struct array items; /* of strings, followed by NULL */
};

void words_deinit(struct words *words);

__attribute__((format(printf, 2, 3))) void words_add(struct words *words, const char *format, ...);
/* `more` ends with NULL. */
void words_add_all(struct words *words, char *const *more);
char *const *words_vector(const struct words *words);

/* One line that a POSIX shell reads back as the same words. */
void words_print(const struct words *words, FILE *out);

#endif
