/* The table that opens a report: where the busiest threads' time went. */
#ifndef OUTPUT_THREADTIMES_H
#define OUTPUT_THREADTIMES_H

#include "output/formats.h"

bool print_thread_times(struct page *page, const struct offcpu_statement *summary);

#endif
