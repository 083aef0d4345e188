/* Runs perfparser's reader over a file for a survey. The header is C, for the hotspot-softirq command. */
#ifndef SURVEYFILE_H
#define SURVEYFILE_H

#include "offcpu.h"

#ifdef __cplusplus
extern "C" {
#endif

struct survey_options {
    bool reads_events_only; /* enough for offcpu_survey_has_interrupt_events() */
    bool estimates;         /* as in offcpu_recording */

    /* Where the kernel's symbols are. Each may be NULL. */
    const char *sysroot;
    const char *kallsyms;
    const char *debug_path;
    const char *tracefs; /* for a file that has lost its tracepoint formats; or NULL */

    /* Gets the share of the file that has been read. May be NULL. */
    void (*progress)(void *context, float fraction);
    void *progress_context;

    const struct offcpu_listener *listener; /* as in offcpu_recording */
};

/*
 * Reads from the start of `descriptor`, or all of it if it is a pipe. On failure, returns NULL and puts one line that
 * names the cause into `error`.
 */
struct offcpu_survey *survey_file(int descriptor, const struct survey_options *options, char *error, size_t error_size);

#ifdef __cplusplus
}
#endif

#endif
