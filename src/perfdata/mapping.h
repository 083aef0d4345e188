/* What a process has mapped, as perf's records and /proc/PID/maps tell it. */
#pragma once

#include "perfdata/buildid.h"

#include <sys/mman.h>

#define ANONYMOUS_NAME "//anon"

/* The kernel gives either the inode or the build ID. */
struct mapping {
    int32_t pid;
    int32_t tid;
    uint64_t start;
    uint64_t end;
    uint64_t offset;
    uint32_t protection;
    uint32_t flags;
    uint32_t device[2];
    uint64_t inode;
    uint64_t generation;
    struct build_id id;
    const char *path; /* as the process knows it */
};

static inline bool is_code(const struct mapping *mapping)
{
    return mapping->protection & PROT_EXEC;
}

/* Its path names no file that could be a binary. */
bool is_anonymous(const struct mapping *mapping);

/* Takes a PERF_RECORD_MMAP or _MMAP2, to which the path then points. Returns false for any other, or a damaged one. */
bool read_mapping(const struct stored_record *record, struct mapping *mapping);

typedef void mapping_visitor(void *context, const struct mapping *mapping);
/* Of a running process. It goes by the thread, since the leader may have ended. */
void list_mappings(int32_t pid, int32_t tid, mapping_visitor *visit, void *context);

/* The body of PERF_RECORD_MMAP2. The path follows. */
struct mapping_body {
    int32_t pid;
    int32_t tid;
    uint64_t start;
    uint64_t size;
    uint64_t offset;
    union {
        struct {
            uint32_t device[2];
            uint64_t inode;
            uint64_t generation;
        };
        struct {
            uint8_t build_id_size[4];
            unsigned char build_id[BUILD_ID_SIZE];
        };
    };
    uint32_t protection;
    uint32_t flags;
};

/* Adds the flags that go with it to `misc`. */
struct mapping_body encode_mapping(const struct mapping *mapping, uint16_t *misc);
