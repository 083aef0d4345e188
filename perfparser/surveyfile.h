/* Runs perfparser's reader over a file for a survey. The header is C, for the hotspot-softirq command. */
#ifndef SURVEYFILE_H
#define SURVEYFILE_H

#include "offcpu.h"

#ifdef __cplusplus
extern "C" {
#endif

enum survey_extent {
    SURVEY_EVENTS, /* enough for offcpu_survey_has_interrupt_events() */
    SURVEY_RECORDS,
};

/*
 * Reads from the start of `descriptor`, or all of it if it is a pipe. On failure, returns NULL and puts one line that
 * names the cause into `error`.
 */
struct offcpu_survey *survey_file(int descriptor, enum survey_extent extent, char *error, size_t error_size);

#ifdef __cplusplus
}
#endif

#endif
