#include "base/table.h"

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

struct table_node {
    struct table_node *next;
    uint64_t entry[];
};

void table_deinit(struct table *table)
{
    for (size_t i = 0; i < table->bucket_count; i++) {
        while (table->buckets[i]) {
            struct table_node *node = table->buckets[i];
            table->buckets[i] = node->next;
            free(node);
        }
    }
    free(table->buckets);
    *table = (struct table){0};
}

static uint64_t word_of(const void *key, size_t index)
{
    uint64_t word;
    memcpy(&word, (const char *)key + index * sizeof(word), sizeof(word));
    return word;
}

/* Most keys are one word, for which a call of memcmp() costs more than the rest of a look-up. */
static bool has_key(const struct table *table, const struct table_node *node, const void *key)
{
    for (size_t i = 0; i < table->key_size / sizeof(uint64_t); i++) {
        if (word_of(node->entry, i) != word_of(key, i))
            return false;
    }
    return true;
}

static struct table_node **bucket_of(const struct table *table, const void *key)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < table->key_size / sizeof(uint64_t); i++) {
        hash = (hash ^ word_of(key, i)) * 0x9e3779b97f4a7c15U;
        hash ^= hash >> 32;
    }
    return &table->buckets[hash & (table->bucket_count - 1)];
}

static struct table_node **link_to(const struct table *table, const void *key)
{
    struct table_node **link = bucket_of(table, key);
    while (*link && !has_key(table, *link, key))
        link = &(*link)->next;
    return link;
}

static void insert(struct table *table, struct table_node *node)
{
    struct table_node **bucket = bucket_of(table, node->entry);
    node->next = *bucket;
    *bucket = node;
}

static bool grow(struct table *table)
{
    struct table old = *table;
    table->bucket_count = old.bucket_count ? 2 * old.bucket_count : 16;
    table->buckets = calloc(table->bucket_count, sizeof(struct table_node *));
    if (!table->buckets) {
        *table = old;
        return false;
    }
    for (size_t i = 0; i < old.bucket_count; i++) {
        while (old.buckets[i]) {
            struct table_node *node = old.buckets[i];
            old.buckets[i] = node->next;
            insert(table, node);
        }
    }
    free(old.buckets);
    return true;
}

void *table_find(const struct table *table, const void *key)
{
    struct table_node *node = table->count ? *link_to(table, key) : NULL;
    return node ? node->entry : NULL;
}

static void *add(struct table *table, const void *key, size_t key_size, size_t entry_size)
{
    table->key_size = key_size;
    if (table->count == table->bucket_count && !grow(table))
        return NULL;

    struct table_node *node = calloc(1, sizeof(*node) + entry_size);
    if (!node)
        return NULL;
    memcpy(node->entry, key, table->key_size);
    insert(table, node);
    table->count++;
    return node->entry;
}

void *table_obtain_other(struct table *table, const void *key, size_t key_size, size_t entry_size)
{
    void *entry = table_find(table, key);
    return table->latest = entry ? entry : add(table, key, key_size, entry_size);
}

void table_remove(struct table *table, const void *key)
{
    if (!table->count)
        return;
    struct table_node **link = link_to(table, key);
    struct table_node *node = *link;
    if (!node)
        return;
    *link = node->next;
    table->latest = NULL;
    free(node);
    table->count--;
}

static const struct table_node *node_of(const void *entry)
{
    return (const struct table_node *)((const char *)entry - offsetof(struct table_node, entry));
}

void *table_next(const struct table *table, const void *entry)
{
    struct table_node *node = entry ? node_of(entry)->next : NULL;
    size_t bucket = entry ? (size_t)(bucket_of(table, entry) - table->buckets) + 1 : 0;
    while (!node && bucket < table->bucket_count)
        node = table->buckets[bucket++];
    return node ? node->entry : NULL;
}
