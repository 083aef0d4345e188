/* A cursor over text that is not terminated. A function that fails leaves the cursor where it was. */
#ifndef OFFCPU_FTRACE_TEXT_H
#define OFFCPU_FTRACE_TEXT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct text {
    const char *at;
    const char *end;
};

static inline size_t text_length(struct text text)
{
    return (size_t)(text.end - text.at);
}

bool text_equals(struct text text, const char *word);
struct text text_trimmed(struct text text);
/* NULL if the word does not occur. */
const char *text_find(struct text text, const char *word);
const char *text_find_last(struct text text, const char *word);

void text_skip_blanks(struct text *text);
bool text_skip(struct text *text, const char *word);
bool text_skip_past(struct text *text, const char *word);
/* Takes everything up to the next blank. */
struct text text_take_word(struct text *text);
/* Fails on a number above `max`. */
bool text_take_number(struct text *text, unsigned base, uint64_t max, uint64_t *number);

#endif
