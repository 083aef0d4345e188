/* The types of kernel locks, as perf spells them. */
#ifndef OFFCPU_DECODE_LOCKS_H
#define OFFCPU_DECODE_LOCKS_H

#include <stdbool.h>
#include <stdint.h>

const char *lock_type_name(uint64_t flags);
/* A pattern is a type's name, with or without its ":R" or ":W". */
bool lock_type_matches(uint64_t flags, const char *pattern);

#endif
