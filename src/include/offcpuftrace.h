/*
 * Turns ftrace text (`trace`, `trace_pipe`, `trace-cmd report`) into the records of offcpu.h.
 *
 * The text does not list its events, so it is read twice: a scan finds them, and each later reading gives the records.
 * Bytes may come in pieces of any size. A piece of size 0 ends a reading.
 */
#ifndef OFFCPU_FTRACE_H
#define OFFCPU_FTRACE_H

#include "offcpu.h"

#ifdef __cplusplus
extern "C" {
#endif

enum offcpu_ftrace_verdict {
    OFFCPU_FTRACE_READABLE,
    OFFCPU_FTRACE_NOT_A_TRACE,
    OFFCPU_FTRACE_OTHER_LAYOUT, /* it has ftrace's header, and lines of another tracer or option */
    OFFCPU_FTRACE_COUNTS_TICKS, /* its clock is not in seconds */
};

/* Returns 0 to go on. The record is valid during the call. */
typedef int offcpu_record_sink(void *context, const struct offcpu_record *record);

struct offcpu_ftrace;

/* Returns NULL when out of memory. */
struct offcpu_ftrace *offcpu_ftrace_new(void);
void offcpu_ftrace_free(struct offcpu_ftrace *ftrace);

/* Returns false once the rest cannot make the text readable. */
bool offcpu_ftrace_scan(struct offcpu_ftrace *ftrace, const void *bytes, size_t size);

/* Valid after the scan. */
enum offcpu_ftrace_verdict offcpu_ftrace_finding(const struct offcpu_ftrace *ftrace);
const struct offcpu_recording *offcpu_ftrace_recording(struct offcpu_ftrace *ftrace);

/* Returns 0, -ENOMEM, or what the sink stopped with. */
int offcpu_ftrace_read(struct offcpu_ftrace *ftrace, const void *bytes, size_t size, offcpu_record_sink *sink,
                       void *context);

#ifdef __cplusplus
}
#endif

#endif
