/* The types of kernel locks, as perf spells them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* The flags of lock:contention_begin */
enum {
    LOCK_SPIN = 0x01,
    LOCK_READ = 0x02,
    LOCK_WRITE = 0x04,
    LOCK_RT = 0x08,
    LOCK_PERCPU = 0x10,
    LOCK_MUTEX = 0x20,
};

const char *lock_type_name(uint64_t flags);
/* A pattern is a type's name, with or without its ":R" or ":W". */
bool lock_type_matches(uint64_t flags, const char *pattern);
bool is_lock_type(const char *pattern);
