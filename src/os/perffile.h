/* The outline of a perf.data file, for the few fields that are needed without the parser. */
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define PERF_FILE_MAGIC 0x32454c4946524550 /* PERFILE2 */
#define KERNEL_NAME "[kernel.kallsyms]"
#define VDSO_NAME "[vdso]"
/* Records that perf's tools write, and not the kernel */
#define RECORD_FINISHED_ROUND 68
#define RECORD_COMPRESSED 81
/* In the `misc` of a build ID of the header */
#define BUILD_ID_HAS_SIZE (1U << 15)

enum perf_feature {
    FEATURE_TRACING_DATA = 1,
    FEATURE_BUILD_IDS,
    FEATURE_HOST_NAME,
    FEATURE_RELEASE,
    FEATURE_VERSION,
    FEATURE_ARCHITECTURE,
    FEATURE_CPU_COUNTS,
    FEATURE_MEMORY = 10,
    FEATURE_COMMAND_LINE,
    FEATURE_EVENTS,
    FEATURE_SAMPLE_TIME = 21,
    FEATURE_COMPRESSED = 27,
    FEATURE_CLOCK_DATA = 29,
};

struct perf_section {
    uint64_t offset;
    uint64_t size;
};

struct perf_file {
    int descriptor;
    bool is_swapped;
    bool is_pipe;             /* such a file has only `data` */
    struct perf_section data; /* the size is 0 until perf has finished */
    struct perf_section attributes;
    uint64_t attribute_size;
    uint64_t features; /* the first 64 */
};

/* As open(). Of the folder that perf record --threads writes, it opens the file with the header. */
int perf_file_open(const char *path, int mode);

/* Returns false if it is no recording. The descriptor stays the caller's, and its position is never changed. */
bool perf_file_init(struct perf_file *file, int descriptor);

/* Reads a number of 1 to 8 bytes in the file's byte order. */
bool perf_file_number(const struct perf_file *file, uint64_t offset, size_t size, uint64_t *number);

/* Returns false behind the last event, and for a file of the other byte order. Newer fields stay 0. */
bool perf_file_event(const struct perf_file *file, size_t index, struct perf_event_attr *event);

/* Returns false unless the feature lies whole behind the records. */
bool perf_file_feature(const struct perf_file *file, enum perf_feature feature, struct perf_section *section);
