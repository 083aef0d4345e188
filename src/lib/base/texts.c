#include "base/texts.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct text_entry {
    uint64_t hash; /* the next free one, if two texts collide */
    char *text;
};

void texts_deinit(struct texts *texts)
{
    array_deinit(&texts->draft);
    TABLE_FOR_EACH (struct text_entry, entry, &texts->by_hash)
        free(entry->text);
    table_deinit(&texts->by_hash);
}

static void add_bytes(struct texts *texts, const char *bytes, size_t size)
{
    char *room = array_extend(&texts->draft, size, 1);
    if (room)
        memcpy(room, bytes, size);
    else
        texts->out_of_memory = true;
}

static void add_character(struct texts *texts, char character)
{
    add_bytes(texts, &character, 1);
}

void texts_add(struct texts *texts, const char *piece, size_t length)
{
    char *room = array_extend(&texts->draft, PRINTABLE_SIZE(length), 1);
    texts->out_of_memory |= !room;
    if (!room)
        return;
    texts->draft.count -= PRINTABLE_SIZE(length) - (size_t)(make_printable(room, piece, length) - room);
}

void texts_add_printable(struct texts *texts, const char *text)
{
    add_bytes(texts, text, strlen(text));
}

void texts_add_part(struct texts *texts, const char *text, size_t length)
{
    if (length)
        add_bytes(texts, text, length);
}

void texts_add_frame(struct texts *texts, const char *name, bool is_printable)
{
    if (texts->draft.count)
        add_character(texts, ';');
    size_t start = texts->draft.count;
    name = name && *name ? name : "[unknown]";
    (is_printable ? add_bytes : texts_add)(texts, name, strlen(name));
    for (char *draft = texts->draft.items; start < texts->draft.count; start++) {
        if (draft[start] == ';')
            draft[start] = ':';
    }
}

static uint64_t hash_of(const char *text, size_t length)
{
    uint64_t hash = 0;
    size_t at = 0;
    for (uint64_t word; at + sizeof(word) <= length; at += sizeof(word)) {
        memcpy(&word, text + at, sizeof(word));
        hash = (hash ^ word ^ hash >> 32) * 0x9e3779b97f4a7c15U;
    }
    for (; at < length; at++)
        hash = (hash ^ (unsigned char)text[at]) * 0x100000001b3U;
    return hash;
}

const char *texts_take(struct texts *texts)
{
    add_character(texts, '\0');
    size_t size = texts->draft.count;
    texts->draft.count = 0;
    if (texts->out_of_memory || size == 1)
        return NULL;

    const char *text = texts->draft.items;
    uint64_t hash = hash_of(text, size - 1);
    struct text_entry *entry;
    while ((entry = TABLE_OBTAIN(&texts->by_hash, struct text_entry, &hash)) && entry->text &&
           strcmp(entry->text, text) != 0)
        hash++;
    if (entry && !entry->text)
        entry->text = strdup(text);
    texts->out_of_memory = !entry || !entry->text;
    return entry ? entry->text : NULL;
}

const char *texts_find(const struct texts *texts, const char *text, size_t length)
{
    const struct text_entry *entry;
    for (uint64_t hash = hash_of(text, length); (entry = table_find(&texts->by_hash, &hash)) && entry->text; hash++) {
        if (strncmp(entry->text, text, length) == 0 && !entry->text[length])
            return entry->text;
    }
    return NULL;
}

const char *texts_intern(struct texts *texts, const char *name, uint64_t offset)
{
    char suffix[sizeof("+0xffffffffffffffff")] = "";
    if (offset)
        snprintf(suffix, sizeof(suffix), "+0x%" PRIx64, offset);
    texts_add(texts, name, strlen(name));
    texts_add(texts, suffix, strlen(suffix));
    return texts_take(texts);
}

int compare_texts(const char *first, const char *second)
{
    return strcmp(first ? first : "", second ? second : "");
}
