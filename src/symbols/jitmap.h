/*
 * The file /tmp/perf-PID.map, in which a JIT lists its functions. It may appear late, grow, or be written anew. Only
 * the ranges are kept in memory.
 */
#pragma once

#include "symbols/functions.h"
#include "symbols/search.h"

struct jit_map {
    int folder; /* the process's /tmp, which thus outlives its container; or -1 */
    char name[32];
    uid_t user;
    time_t earliest; /* an older file is that of another process with this id */

    int file; /* or -1 */
    uint64_t read_size;
    char last_bytes[32];
    struct array entries;
    struct table pages;
    /* Later entries may have come after a sample, so they cannot overrule an earlier one. */
    size_t settled_count;
};

/* `recording_start` bounds the file's age if the process has ended. */
void jit_map_init(struct jit_map *map, const struct search *search, const struct relatives *relatives,
                  time_t recording_start);
void jit_map_deinit(struct jit_map *map);

/* Reads what is new, and returns whether there was any. */
bool jit_map_refresh(struct jit_map *map);

/* Returns false if it has no entry. The name is empty if several functions may have been there. */
bool jit_map_find(const struct jit_map *map, uint64_t address, char name[MAX_NAME_SIZE]);
