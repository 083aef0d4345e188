/* What perf.data says about its events and its machine, behind the records. */
#pragma once

#include "decode/ownformat.h"
#include "os/mappingbody.h"
#include "os/perffile.h"
#include "perfdata/kernelsymbols.h"

#include <linux/perf_event.h>

/* The clock comes first, and then the collector's events in their order. An event's id is its position plus 1. */
#define MAX_FILE_EVENTS (1 + OWN_EVENT_COUNT)

/* No compressed record holds more. */
#define MAX_CHUNK_SIZE 57344
#define COMPRESSION_LEVEL 1

struct file_build_id {
    const char *path;
    unsigned char bytes[BUILD_ID_SIZE];
    uint8_t size;
};

struct file_description {
    struct perf_event_attr clock;
    size_t own_event_count;
    char *const *command_line;
    struct kernel_symbols *symbols;
    struct array build_ids; /* of struct file_build_id */
    uint64_t start;
    uint64_t end;
    uint64_t wall_time; /* at the start */
};

struct perf_event_attr file_event(const struct file_description *description, size_t index);

/* Writes the table of features and their contents, as they stand at `offset` of the file. Returns their bits. */
uint64_t write_features(const struct file_description *description, uint64_t offset, FILE *out);
