#include "base/texts.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct text_entry {
    uint64_t hash; /* the next free one, if two texts collide */
    char *text;
};

void make_printable(char *printable, const char *name, size_t length)
{
    for (size_t i = 0; i < length; i++) {
        if (name[i] >= ' ' && name[i] <= '~' && name[i] != '\\')
            *printable++ = name[i];
        else
            printable += snprintf(printable, PRINTABLE_SIZE(1), "\\x%02x", (unsigned char)name[i]);
    }
    *printable = '\0';
}

void texts_deinit(struct texts *texts)
{
    array_deinit(&texts->draft);
    TABLE_FOR_EACH (struct text_entry, entry, &texts->by_hash)
        free(entry->text);
    table_deinit(&texts->by_hash);
}

static void add_character(struct texts *texts, char character)
{
    char *slot = array_append(&texts->draft, 1);
    if (slot)
        *slot = character;
    else
        texts->out_of_memory = true;
}

void texts_add(struct texts *texts, const char *piece, size_t length)
{
    for (size_t i = 0; i < length; i++) {
        char printable[PRINTABLE_SIZE(1)];
        make_printable(printable, &piece[i], 1);
        for (const char *character = printable; *character; character++)
            add_character(texts, *character);
    }
}

void texts_add_printable(struct texts *texts, const char *text)
{
    for (; *text; text++)
        add_character(texts, *text);
}

void texts_add_frame(struct texts *texts, const char *name, bool is_printable)
{
    if (texts->draft.count)
        add_character(texts, ';');
    for (name = name && *name ? name : "[unknown]"; *name; name++) {
        if (*name == ';')
            add_character(texts, ':');
        else if (is_printable)
            add_character(texts, *name);
        else
            texts_add(texts, name, 1);
    }
}

const char *texts_take(struct texts *texts)
{
    add_character(texts, '\0');
    size_t size = texts->draft.count;
    texts->draft.count = 0;
    if (texts->out_of_memory || size == 1)
        return NULL;

    const char *text = texts->draft.items;
    uint64_t hash = 0;
    for (size_t i = 0; i < size; i++)
        hash = (hash ^ (unsigned char)text[i]) * 0x100000001b3U;

    struct text_entry *entry;
    while ((entry = TABLE_OBTAIN(&texts->by_hash, struct text_entry, &hash)) && entry->text &&
           strcmp(entry->text, text) != 0)
        hash++;
    if (entry && !entry->text)
        entry->text = strdup(text);
    texts->out_of_memory = !entry || !entry->text;
    return entry ? entry->text : NULL;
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
