/*
 * A hash table that owns its entries and never moves them. An entry starts with its key, which is a whole number of
 * 64-bit words and has no padding. A zeroed table is empty.
 */
#pragma once

#include <stddef.h>
#include <string.h>

struct table_node;

struct table {
    size_t key_size;
    struct table_node **buckets;
    size_t bucket_count;
    size_t count;
    void *latest; /* the entry that was obtained: most records repeat the keys of the one before */
};

void table_deinit(struct table *table);

void *table_find(const struct table *table, const void *key);
void table_remove(struct table *table, const void *key);
void *table_obtain_other(struct table *table, const void *key, size_t key_size, size_t entry_size);
/* Finds the entry or adds a zeroed one. Returns NULL when out of memory. */
static inline void *table_obtain(struct table *table, const void *key, size_t key_size, size_t entry_size)
{
    if (table->latest && memcmp(table->latest, key, key_size) == 0)
        return table->latest;
    return table_obtain_other(table, key, key_size, entry_size);
}
#define TABLE_OBTAIN(table, type, ...) table_obtain(table, __VA_ARGS__, sizeof(*(__VA_ARGS__)), sizeof(type))

/* The entry after `entry`, or the first after NULL, in no useful order. */
void *table_next(const struct table *table, const void *entry);
#define TABLE_FOR_EACH(type, name, table) for (__typeof__(type) *(name) = NULL; ((name) = table_next(table, name));)
/* The body may remove its entry. */
#define TABLE_FOR_EACH_REMOVABLE(type, name, table)                                                                    \
    for (__typeof__(type) *(name) = table_next(table, NULL), *name##_next;                                             \
         (name) && (name##_next = table_next(table, name), 1); (name) = name##_next)
