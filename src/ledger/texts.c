#include "ledger/texts.h"

#include "base/printable.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct text_entry {
    uint64_t hash; /* the next free one, if two texts collide */
    text_id id;
};

void texts_init(struct texts *texts)
{
    *texts = (struct texts){0};
    table_init(&texts->by_hash, sizeof(uint64_t), sizeof(struct text_entry));
}

void texts_deinit(struct texts *texts)
{
    for (size_t i = 0; i < texts->by_id.count; i++)
        free(((char **)texts->by_id.items)[i]);
    array_deinit(&texts->by_id);
    array_deinit(&texts->draft);
    table_deinit(&texts->by_hash, NULL);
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

static void add_frame(struct texts *texts, const char *name, bool is_printable)
{
    if (texts->draft.count)
        add_character(texts, ';');
    for (; *name; name++) {
        if (*name == ';')
            add_character(texts, ':');
        else if (is_printable)
            add_character(texts, *name);
        else
            texts_add(texts, name, 1);
    }
}

void texts_add_frame(struct texts *texts, const char *name)
{
    add_frame(texts, *name ? name : "[unknown]", false);
}

void texts_add_frame_of(struct texts *texts, text_id name)
{
    add_frame(texts, name ? texts_get(texts, name) : "[unknown]", true);
}

static text_id store(struct texts *texts, const char *text)
{
    char *copy = strdup(text);
    char **slot = copy ? array_append(&texts->by_id, sizeof(*slot)) : NULL;
    if (!slot) {
        free(copy);
        return NO_TEXT;
    }
    *slot = copy;
    return (text_id)texts->by_id.count;
}

text_id texts_take(struct texts *texts)
{
    add_character(texts, '\0');
    size_t size = texts->draft.count;
    texts->draft.count = 0;
    if (texts->out_of_memory || size == 1)
        return NO_TEXT;

    const char *text = texts->draft.items;
    uint64_t hash = 0;
    for (size_t i = 0; i < size; i++)
        hash = (hash ^ (unsigned char)text[i]) * 0x100000001b3U;

    struct text_entry *entry;
    while ((entry = table_obtain(&texts->by_hash, &hash)) && entry->id &&
           strcmp(texts_get(texts, entry->id), text) != 0)
        hash++;
    if (entry && !entry->id)
        entry->id = store(texts, text);
    texts->out_of_memory = !entry || !entry->id;
    return entry ? entry->id : NO_TEXT;
}

text_id texts_intern(struct texts *texts, const char *text)
{
    return texts_intern_symbol(texts, text, 0);
}

text_id texts_intern_symbol(struct texts *texts, const char *name, uint64_t offset)
{
    char suffix[sizeof("+0xffffffffffffffff")] = "";
    if (offset)
        snprintf(suffix, sizeof(suffix), "+0x%" PRIx64, offset);
    texts_add(texts, name, strlen(name));
    texts_add(texts, suffix, strlen(suffix));
    return texts_take(texts);
}

const char *texts_get(const struct texts *texts, text_id id)
{
    return id ? ((char **)texts->by_id.items)[id - 1] : NULL;
}
