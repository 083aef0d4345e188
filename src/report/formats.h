/* Prints a finished survey. The functions return false when out of memory; the stream keeps write errors. */
#ifndef REPORT_FORMATS_H
#define REPORT_FORMATS_H

#include "offcpu.h"

#include <stdio.h>

bool print_table(FILE *out, const struct offcpu_survey *survey);
bool print_json(FILE *out, const struct offcpu_survey *survey);

/* Lines of the form "Warning: ...", broken at spaces. */
void print_messages(FILE *out, const struct offcpu_survey *survey);

static inline uint64_t average_ns(const struct offcpu_row *row)
{
    return (row->total_ns + row->count / 2) / row->count;
}

#endif
