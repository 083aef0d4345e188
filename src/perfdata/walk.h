/* Walks over the records of a perf.data in the order of the file, and decompresses them. */
#pragma once

#include "perfdata/perffile.h"

#define MAX_RECORD_SIZE UINT16_MAX
#define RECORD_HEADER_SIZE sizeof(struct perf_event_header)

struct stored_record {
    uint32_t type;
    uint16_t misc;
    const void *start;
    size_t size;
    struct bytes body;
    bool was_compressed;
    /* Unless it was compressed: where its body is, and the bytes that follow it and are no record */
    uint64_t offset;
    struct perf_section attached;
};

/* Takes the next one off. If that is not whole, the cursor has overrun. */
struct stored_record take_stored_record(struct bytes *bytes);

/* The record is valid only during the call. Returns false to stop. */
typedef bool record_visitor(void *context, const struct stored_record *record);

enum walk_end {
    WALK_IS_WHOLE,
    WALK_WAS_STOPPED,
    WALK_IS_CUT,       /* the last records are missing */
    WALK_IS_UNFLUSHED, /* the same, since perf has kept back the end of its compressed data */
    /* Checksums are checked last, so some of the records that were visited may be wrong. */
    WALK_IS_DAMAGED,
    WALK_LACKS_MEMORY,
};

/* Whether all records that it has visited are sound, and no more can be read. */
static inline bool has_reached_end(enum walk_end end)
{
    return end == WALK_IS_WHOLE || end == WALK_IS_CUT || end == WALK_IS_UNFLUSHED;
}

/* A size of 0 means up to the file's end. */
enum walk_end walk_records(const struct perf_file *file, struct perf_section section, record_visitor *visit,
                           void *context);
/* The same for only those that are not compressed. */
enum walk_end walk_plain_records(const struct perf_file *file, record_visitor *visit, void *context);
