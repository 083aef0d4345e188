/* The outline of a perf.data file: where its records and its features are. */
#pragma once

#include "base/array.h"
#include "perfdata/bytes.h"

#include <linux/perf_event.h>

#define PERF_FILE_MAGIC 0x32454c4946524550 /* PERFILE2 */
#define KERNEL_NAME "[kernel.kallsyms]"
#define VDSO_NAME "[vdso]"

/* Records that perf's tools write, and not the kernel */
enum tool_record {
    RECORD_ATTRIBUTES = 64,
    RECORD_NAMES, /* perf has long given up this type, and skips it */
    RECORD_TRACING_DATA,
    RECORD_BUILD_ID,
    RECORD_FINISHED_ROUND,
    RECORD_ID_INDEX,
    RECORD_AUXTRACE = 71,
    RECORD_FEATURE = 80,
    RECORD_COMPRESSED,
    RECORD_COMPRESSED2 = 83,
};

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
    FEATURE_CPU_ID = 9,
    FEATURE_MEMORY,
    FEATURE_COMMAND_LINE,
    FEATURE_EVENTS,
    FEATURE_GROUPS = 17,
    FEATURE_AUXTRACE_INDEX,
    FEATURE_SAMPLE_TIME = 21,
    FEATURE_FOLDER = 24, /* the records are in other files of its folder */
    FEATURE_COMPRESSED = 27,
    FEATURE_CLOCK_DATA = 29,
    FEATURE_NAMES = 255, /* ours; other readers skip it */
    FEATURE_COUNT,
};

struct perf_section {
    uint64_t offset;
    uint64_t size;
};

struct feature_set {
    uint64_t words[FEATURE_COUNT / 64];
};

static inline bool has_feature(const struct feature_set *set, unsigned feature)
{
    return set->words[feature / 64] >> feature % 64 & 1;
}

static inline void add_feature(struct feature_set *set, unsigned feature)
{
    set->words[feature / 64] |= UINT64_C(1) << feature % 64;
}

/* As it is stored. In pipe mode, only the first two fields are. */
struct file_header {
    uint64_t magic;
    uint64_t size;
    uint64_t event_size;
    struct perf_section events;
    struct perf_section data; /* the size is 0 until perf has finished */
    struct perf_section event_types;
    struct feature_set features;
};

#define PIPE_HEADER_SIZE 16

struct perf_file {
    int descriptor;
    bool is_swapped;
    bool is_pipe;
    struct file_header header; /* in this machine's byte order; that of a pipe has only the data's offset */
};

/* As open(). Of the folder that perf record --threads writes, it opens the file with the header. */
int perf_file_open(const char *path, int mode);
/* Returns false if it is no recording. The descriptor stays the caller's, and its position is never changed. */
bool perf_file_init(struct perf_file *file, int descriptor);

/* Returns false unless the feature lies whole behind the records. A pipe has its features among them instead. */
bool perf_file_feature(const struct perf_file *file, unsigned feature, struct perf_section *section);
/* Reads a section into `room`, which the caller frees. On failure, the result has overrun. */
struct bytes perf_file_load(const struct perf_file *file, struct perf_section section, struct array *room);
