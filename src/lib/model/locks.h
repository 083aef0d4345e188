/* The types of kernel locks, as perf spells them. */
#pragma once

#include "model/lockflags.h"

#include <stdbool.h>
#include <stdint.h>

#define LOCK_TYPE_HELP                                                                                                 \
    "--type-filter takes semaphore, spinlock, rwlock, rwsem, rt-mutex, rwlock-rt, pcpu-sem and mutex, with :R or :W "  \
    "where a type has them."

const char *lock_type_name(uint64_t flags);
/* A pattern is a type's name, with or without its ":R" or ":W". */
bool lock_type_matches(uint64_t flags, const char *pattern);
bool is_lock_type(const char *pattern);

/* kallsyms has no sizes. A lock further into a variable than this is more likely on the heap. */
#define MAX_SYMBOL_OFFSET 0x4000
/* Whether a lock that lies this far after a kernel symbol is a part of that variable. */
bool is_in_variable(const char *symbol, uint64_t offset);
const char *lock_failure_name(enum lock_failure failure);
