/* Walks over the records of a perf.data in this machine's byte order, without the parser. */
#pragma once

#include "os/errors.h"
#include "os/perffile.h"

/* The record is followed by a zero byte, and valid only during the call. */
typedef void record_visitor(void *context, const struct perf_event_header *record);

/* A size of 0 means up to the file's end. Returns false if the records are cut short or damaged. */
bool visit_records(int descriptor, struct perf_section section, record_visitor *visit, void *context);
