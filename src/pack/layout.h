/* What a pack holds. docs/sharing.md describes it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define PACK_ENDING ".tar.zst"
#define PACK_FORMAT_FILE "format"
#define PACK_FORMAT "hotspot-softirq pack 1\n"
#define PACK_RECORDING "perf.data"
#define PACK_MISSING_FILE "missing.txt"
/* As the parser's --debug, --sysroot and --perf-map-path want them */
#define PACK_BY_ID "debug"
#define PACK_BY_PATH "root"
#define PACK_JIT_MAPS "maps"

#define MAX_PACK_GIB 16
#define MAX_PACK_FILES 200000

/* Each folder that a name can make counts as a block. */
struct pack_size {
    uint64_t bytes;
    uint64_t file_count;
};

static inline void pack_size_add(struct pack_size *size, const char *name, uint64_t bytes)
{
    size->bytes += bytes;
    size->file_count++;
    for (; *name; name++)
        size->bytes += *name == '/' ? 4096 : 0;
}

static inline bool is_within_pack_limits(const struct pack_size *size)
{
    return size->bytes <= (uint64_t)MAX_PACK_GIB << 30 && size->file_count <= MAX_PACK_FILES;
}

/* Whether it stays below the folder that it is taken from. */
static inline bool is_safe_name(const char *name)
{
    for (const char *part = name; *part; part += strcspn(part, "/"), part += strspn(part, "/")) {
        if (strcspn(part, "/") == 2 && strncmp(part, "..", 2) == 0)
            return false;
    }
    return *name && *name != '/';
}
