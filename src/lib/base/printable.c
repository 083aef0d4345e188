#include "base/printable.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unictype.h>
#include <unistr.h>

#define SPELLING_SIZE (sizeof("\\xNN") - 1)

/* 0 if the first character is not harmless */
static size_t harmless_size(const char *text, size_t length)
{
    if (*text >= ' ' && *text <= '~')
        return 1;
    ucs4_t character;
    int size = u8_mbtoucr(&character, (const uint8_t *)text, length);
    bool is_harmless =
        size > 0 && !uc_is_property_bidi_control(character) &&
        !uc_is_general_category_withtable(character, UC_CATEGORY_MASK_Cc | UC_CATEGORY_MASK_Zl | UC_CATEGORY_MASK_Zp);
    return is_harmless ? (size_t)size : 0;
}

size_t harmless_prefix(const char *text, size_t length)
{
    size_t at = 0;
    for (size_t size; at < length && (size = harmless_size(text + at, length - at));)
        at += size;
    return at;
}

char *make_printable(char *printable, const char *name, size_t length)
{
    for (const char *end = name + length; name < end;) {
        size_t size = *name == '\\' ? 0 : harmless_size(name, (size_t)(end - name));
        if (!size)
            printable += snprintf(printable, PRINTABLE_SIZE(1), "\\x%02x", (unsigned char)*name++);
        for (; size; size--)
            *printable++ = *name++;
    }
    *printable = '\0';
    return printable;
}

/* The byte that a \xNN here stands for, or -1. Plain ASCII is never spelled, so systemd's \x2d is no hyphen. */
static int spelled_byte(const char *text)
{
    if (text[0] != '\\' || text[1] != 'x' || !isxdigit((unsigned char)text[2]) || !isxdigit((unsigned char)text[3]))
        return -1;
    int byte = (int)strtol((char[]){text[2], text[3], '\0'}, NULL, 16);
    return byte >= ' ' && byte <= '~' && byte != '\\' ? -1 : byte;
}

size_t character_size(const char *printable)
{
    int size = u8_strmblen((const uint8_t *)printable);
    return spelled_byte(printable) >= 0 ? SPELLING_SIZE : (size_t)abs(size);
}

size_t whole_characters(const char *printable, size_t size)
{
    size_t at = 0;
    while (printable[at] && at + character_size(printable + at) <= size)
        at += character_size(printable + at);
    return at;
}

static int take_byte(const char **text, bool reads_spellings)
{
    int spelled = reads_spellings ? spelled_byte(*text) : -1;
    int byte = spelled < 0 ? (unsigned char)**text : spelled;
    *text += spelled < 0 ? 1 : SPELLING_SIZE;
    return byte;
}

static const char *skip_bytes(const char *printable, const char *name, bool reads_spellings)
{
    while (*name) {
        if (!*printable || take_byte(&printable, true) != take_byte(&name, reads_spellings))
            return NULL;
    }
    return printable;
}

const char *skip_name(const char *printable, const char *name)
{
    const char *rest = skip_bytes(printable, name, false);
    return rest ? rest : skip_bytes(printable, name, true);
}

bool contains_name(const char *printable, const char *name)
{
    if (!strchr(printable, '\\') && !strchr(name, '\\'))
        return strstr(printable, name);
    while (*printable && !skip_name(printable, name))
        printable += character_size(printable);
    return *printable;
}
