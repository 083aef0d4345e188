/* What perf.data says about its events and its machine, behind the records. */
#pragma once

#include "decode/ownformat.h"
#include "perfdata/compressor.h"
#include "perfdata/mapping.h"
#include "perfdata/perffile.h"

#include <linux/perf_event.h>

/* The clock comes first, and then the collector's events in their order. An event's id is its position plus 1. */
#define MAX_FILE_EVENTS (1 + OWN_EVENT_COUNT)

struct file_build_id {
    const char *path;
    unsigned char bytes[BUILD_ID_SIZE];
    uint8_t size;
};

struct file_description {
    struct perf_event_attr clock;
    size_t own_event_count;
    char *const *command_line;
    bool keeps_dumps;
    const struct array *kernel_symbols; /* as text */
    const struct array *names;
    struct array build_ids; /* of struct file_build_id */
    uint64_t start;
    uint64_t end;
    uint64_t wall_time; /* at the start */
};

struct perf_event_attr file_event(const struct file_description *description, size_t index);

/* Writes the table of features and their contents, as they stand at `offset` of the file. */
struct feature_set write_features(const struct file_description *description, uint64_t offset, FILE *out);
