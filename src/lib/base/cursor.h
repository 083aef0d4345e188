/* A cursor over text that is not terminated. A function that fails leaves the cursor where it was. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct text {
    const char *at;
    const char *end;
};

static inline struct text text_of(const char *string)
{
    return (struct text){string, string + strlen(string)};
}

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
/* Cuts the innermost function off a stack whose frames are joined by ';', outermost first. */
struct text take_innermost(struct text *stack);
/* Takes digits, if there are any, as the fraction of `unit`: "25" of 1000 is 250. */
uint64_t text_take_fraction(struct text *text, uint64_t unit);
/* Fails on a number above `max`. */
bool text_take_number(struct text *text, unsigned base, uint64_t max, uint64_t *number);
