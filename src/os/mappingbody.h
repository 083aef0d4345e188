/* The body of PERF_RECORD_MMAP2. The path follows. */
#pragma once

#include <stdint.h>

#define BUILD_ID_SIZE 20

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
