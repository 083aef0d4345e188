/* Where a report comes from. The texts are printable, and NULL where the recording does not say. */
#pragma once

#include <stddef.h>

struct provenance {
    const char *file; /* as it was typed */
    const char *host;
    const char *kernel;
    const char *command;        /* the recorder's options and the program, never its arguments: they can be secret */
    const char *program;        /* without its folder */
    const char *const *filters; /* the report's, as "--pid 7" */
    size_t filter_count;
};
