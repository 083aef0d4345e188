/* Error lines for the user. */
#ifndef OS_ERRORS_H
#define OS_ERRORS_H

#include <stdbool.h>

/* Prints "hotspot-softirq: SUBJECT: CAUSE" as one line, whatever the subject holds. */
void print_error(const char *subject, const char *cause);

/* Carries a cause to the caller that knows the subject. It is empty until something fails. */
struct failure {
    char cause[512];
};

/* Sets the cause and returns false. */
__attribute__((format(printf, 2, 3))) bool fail(struct failure *failure, const char *format, ...);

#endif
