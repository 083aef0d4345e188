#include "model/locks.h"

#include <string.h>

static const struct lock_type {
    uint64_t flags;
    const char *name;
    const char *alias;
} types[] = {
    {0, "semaphore", NULL},
    {LOCK_SPIN, "spinlock", NULL},
    {LOCK_SPIN | LOCK_READ, "rwlock:R", NULL},
    {LOCK_SPIN | LOCK_WRITE, "rwlock:W", NULL},
    {LOCK_READ, "rwsem:R", NULL},
    {LOCK_WRITE, "rwsem:W", NULL},
    {LOCK_RT, "rt-mutex", NULL},
    {LOCK_RT | LOCK_READ, "rwlock-rt:R", NULL},
    {LOCK_RT | LOCK_WRITE, "rwlock-rt:W", NULL},
    {LOCK_PERCPU | LOCK_READ, "pcpu-sem:R", "percpu-rwsem"},
    {LOCK_PERCPU | LOCK_WRITE, "pcpu-sem:W", "percpu-rwsem"},
    {LOCK_MUTEX, "mutex", NULL},
    {LOCK_MUTEX | LOCK_SPIN, "mutex", "mutex:spin"},
    {UINT64_MAX, "unknown", NULL},
};

#define TYPE_COUNT (sizeof(types) / sizeof(*types))

static const struct lock_type *type_of(uint64_t flags)
{
    size_t index = 0;
    while (index + 1 < TYPE_COUNT && types[index].flags != flags)
        index++;
    return &types[index];
}

const char *lock_type_name(uint64_t flags)
{
    return type_of(flags)->name;
}

bool lock_type_matches(uint64_t flags, const char *pattern)
{
    const struct lock_type *type = type_of(flags);
    size_t length = strlen(pattern);
    return (strncmp(type->name, pattern, length) == 0 && (!type->name[length] || type->name[length] == ':')) ||
           (type->alias && strcmp(type->alias, pattern) == 0);
}

bool is_lock_type(const char *pattern)
{
    for (size_t i = 0; i < TYPE_COUNT; i++) {
        if (lock_type_matches(types[i].flags, pattern))
            return true;
    }
    return false;
}

bool is_in_variable(const char *symbol, uint64_t offset)
{
    static const char *const section_ends[] = {"_end",       "_etext",      "_edata",        "_einittext", "__bss_stop",
                                               "__brk_base", "__brk_limit", "__per_cpu_end", "__init_end"};
    for (size_t i = 0; i < sizeof(section_ends) / sizeof(*section_ends); i++) {
        if (strcmp(symbol, section_ends[i]) == 0)
            return false;
    }
    return offset <= MAX_SYMBOL_OFFSET;
}

const char *lock_failure_name(enum lock_failure failure)
{
    static const char *const names[LOCK_FAILURE_COUNT] = {"task", "stack", "time", "data"};
    return names[failure];
}
