#include "aggregate/pools.h"

#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"

struct known_name {
    struct name_key {
        const char *name;
        uint64_t is_fork;
    } key;
    const char *pattern;
};

void pools_deinit(struct pools *pools)
{
    texts_deinit(&pools->texts);
    table_deinit(&pools->forks.pids);
    table_deinit(&pools->patterns);
    table_deinit(&pools->by_pattern);
    array_deinit(&pools->in_order);
}

const char *name_pattern(struct texts *texts, const char *name)
{
    char pattern[256];
    size_t length = 0;
    while (*name && length + strlen("\\xNN") < sizeof(pattern)) {
        size_t digit_count = strspn(name, DIGITS);
        /* The spelling of an odd byte is no number. */
        size_t size = digit_count ? 1 : character_size(name);
        memcpy(pattern + length, digit_count ? "*" : name, size);
        length += size;
        name += digit_count ? digit_count : size;
    }
    pattern[length] = '\0';
    texts_add_printable(texts, pattern);
    return texts_take(texts);
}

static struct name_key key_of(const struct pools *pools, const struct thread *thread)
{
    return (struct name_key){thread->name, forks_include(&pools->forks, thread)};
}

const char *pools_pattern(struct pools *pools, const struct thread *thread)
{
    const struct name_key key = key_of(pools, thread);
    struct known_name *known = TABLE_OBTAIN(&pools->patterns, struct known_name, &key);
    if (known && key.name && !known->pattern) {
        known->pattern = name_pattern(&pools->texts, key.name);
        if (known->pattern && key.is_fork) {
            texts_add_printable(&pools->texts, known->pattern);
            texts_add_printable(&pools->texts, " (forked)");
            known->pattern = texts_take(&pools->texts);
        }
    }
    pools->out_of_memory |= !known || pools->texts.out_of_memory;
    return known ? known->pattern : NULL;
}

void pools_add(struct pools *pools, const struct wall_split *split, const struct coverage *coverage)
{
    const char *pattern = pools_pattern(pools, split->thread);
    struct pool *pool = TABLE_OBTAIN(&pools->by_pattern, struct pool, &(uint64_t){(uintptr_t)pattern});
    if (pool && pool->thread_count++) {
        wall_split_add(&pool->sum, split, coverage);
        if (split->thread->name != pool->sum.thread->name)
            pool->sum.uses.thread.name = pattern;
        return;
    }
    struct pool **slot = pool ? array_append(&pools->in_order, sizeof(struct pool *)) : NULL;
    pools->out_of_memory |= !slot;
    if (!slot)
        return;
    *slot = pool;
    pool->pattern = pattern;
    pool->sum = *split;
    if (forks_include(&pools->forks, split->thread))
        pool->sum.uses.thread.name = pattern;
}

int pool_compare(const struct pool *first, const struct pool *second)
{
    return compare_texts(first->pattern, second->pattern);
}

static int compare_activity(const void *first_slot, const void *second_slot)
{
    const struct pool *first = *(const struct pool *const *)first_slot;
    const struct pool *second = *(const struct pool *const *)second_slot;
    int order = COMPARE(wall_split_active_ns(&second->sum), wall_split_active_ns(&first->sum));
    return order ? order : pool_compare(first, second);
}

void pools_sort(struct pools *pools)
{
    array_sort(&pools->in_order, sizeof(struct pool *), compare_activity);
}

const struct pool *pools_at(const struct pools *pools, size_t index)
{
    const struct pool **slot = array_at(&pools->in_order, index, sizeof(struct pool *));
    return slot ? *slot : NULL;
}

const struct pool *pools_find(const struct pools *pools, const struct thread *thread)
{
    const struct name_key key = key_of(pools, thread);
    const struct known_name *known = table_find(&pools->patterns, &key);
    return known ? table_find(&pools->by_pattern, &(uint64_t){(uintptr_t)known->pattern}) : NULL;
}
