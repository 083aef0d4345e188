/* Writes one file with a recording, and with all that another machine needs to read it. */
#pragma once

#include <stdbool.h>

struct pack_request {
    const char *recording;
    const char *output;
    /* Each may be NULL. */
    const char *sysroot;
    const char *debug_path;
    const char *kallsyms;
    bool keeps_dumps;
};

/* Prints what it has done, or the error. Returns the exit status. */
int write_pack(const struct pack_request *request);
