/* Error lines for the user. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define EXIT_USAGE 2

/* To standard error. Spells each byte that a terminal could act on, or that is no UTF-8, as \xNN. */
void print_escaped(const char *text);

/* Prints "hotspot-softirq: SUBJECT: CAUSE" as one line, whatever the two hold. */
void print_error(const char *subject, const char *cause);
/* The same with a format. Returns false. */
__attribute__((format(printf, 2, 3))) bool print_failure(const char *subject, const char *format, ...);

/* Carries a cause to the caller that knows the subject. It is empty until something fails. */
struct failure {
    char cause[512];
};

/* Sets the cause and returns false. */
__attribute__((format(printf, 2, 3))) bool fail(struct failure *failure, const char *format, ...);
