/* Runs perfparser's reader over a file, for each of the two passes. The header is C, for the commands. */
#ifndef PASSES_H
#define PASSES_H

#include "offcpuledger.h"

#ifdef __cplusplus
extern "C" {
#endif

#include "os/errors.h"

struct pass_options {
    bool reads_events_only; /* enough for offcpu_survey_has_interrupt_events() */
    bool estimates;         /* as in offcpu_recording */
    bool expects_stacks;    /* so the first pass starts to read the kernel's symbols for the second */

    /* Where the kernel's symbols are. Each may be NULL. */
    const char *sysroot;
    const char *kallsyms;
    const char *debug_path;
    const char *jit_maps; /* the folder to look in before /tmp; or NULL */
    const char *tracefs;  /* for a file that has lost its tracepoint formats; or NULL */

    /* Gets the share of the file that has been read. May be NULL. */
    void (*progress)(void *context, float fraction);
    void *progress_context;

    const struct offcpu_listener *listener; /* as in offcpu_recording */
};

/* For main(). Where the reader cannot report a lack of memory as a failure, the program says so and exits with 1. */
void exit_when_out_of_memory(void);

/* Both take a descriptor from spool(). They return NULL or false after a failure. */
struct offcpu_survey *read_first_pass(int descriptor, const struct pass_options *options, struct failure *failure);
/* Unwinds the stacks that the query needs. */
bool read_second_pass(int descriptor, const struct pass_options *options, struct offcpu_ledger *ledger,
                      struct failure *failure);

#ifdef __cplusplus
}
#endif

#endif
