/*
 * A hash table that owns its entries and never moves them. An entry starts with its key, which is a whole number of
 * 64-bit words and has no padding.
 */
#ifndef OFFCPU_BASE_TABLE_H
#define OFFCPU_BASE_TABLE_H

#include <stddef.h>

struct table_node;

struct table {
    size_t key_size;
    size_t entry_size;
    struct table_node **buckets;
    size_t bucket_count;
    size_t count;
};

void table_init(struct table *table, size_t key_size, size_t entry_size);
/* `deinit_entry` may be NULL. */
void table_deinit(struct table *table, void (*deinit_entry)(void *entry));

void *table_find(const struct table *table, const void *key);
/* Finds the entry or adds a zeroed one. Returns NULL when out of memory. */
void *table_obtain(struct table *table, const void *key);
void table_remove(struct table *table, const void *key);
void table_visit(const struct table *table, void (*visit)(void *context, void *entry), void *context);

#endif
