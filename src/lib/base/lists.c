#include "base/lists.h"

#include <string.h>

struct list_entry {
    uint64_t hash; /* the next free one, if two lists collide */
    uint32_t id;
};

struct list_place {
    size_t offset;
    size_t count;
};

void lists_deinit(struct lists *lists)
{
    table_deinit(&lists->by_hash);
    array_deinit(&lists->places);
    array_deinit(&lists->bytes);
}

static uint64_t hash_of(const char *bytes, size_t size)
{
    uint64_t hash = size;
    /* Each word is mixed by itself, so that the CPU can work on several at once. */
    for (size_t at = 0; at + sizeof(uint32_t) <= size; at += sizeof(uint32_t)) {
        uint32_t word;
        memcpy(&word, bytes + at, sizeof(word));
        uint64_t mixed = (word + ((uint64_t)at << 32)) * 0x9e3779b97f4a7c15U;
        hash += mixed ^ mixed >> 32;
    }
    return hash;
}

static bool is_list(const struct lists *lists, uint32_t id, const void *numbers, size_t count, size_t width)
{
    size_t known_count;
    const void *known = lists_at(lists, id, &known_count);
    return known && known_count == count && memcmp(known, numbers, count * width) == 0;
}

static uint32_t add(struct lists *lists, const void *numbers, size_t count, size_t width)
{
    size_t offset = lists->bytes.count;
    void *copy = array_extend(&lists->bytes, count * width, 1);
    struct list_place *place = copy ? array_append(&lists->places, sizeof(*place)) : NULL;
    if (!place)
        return 0;
    memcpy(copy, numbers, count * width);
    *place = (struct list_place){offset, count};
    return (uint32_t)lists->places.count;
}

uint32_t lists_intern(struct lists *lists, const void *numbers, size_t count, size_t width)
{
    if (!count)
        return 0;
    uint64_t hash = hash_of(numbers, count * width);
    struct list_entry *entry;
    while ((entry = TABLE_OBTAIN(&lists->by_hash, struct list_entry, &hash)) && entry->id &&
           !is_list(lists, entry->id, numbers, count, width))
        hash++;
    if (entry && !entry->id)
        entry->id = add(lists, numbers, count, width);
    lists->out_of_memory |= !entry || !entry->id;
    return entry ? entry->id : 0;
}

const void *lists_at(const struct lists *lists, uint32_t id, size_t *count)
{
    const struct list_place *place = id ? array_at(&lists->places, id - 1, sizeof(*place)) : NULL;
    *count = place ? place->count : 0;
    return place ? (const char *)lists->bytes.items + place->offset : NULL;
}
