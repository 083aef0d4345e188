#include "base/cursor.h"

static bool is_blank(char character)
{
    return character == ' ' || character == '\t';
}

bool text_equals(struct text text, const char *word)
{
    return text_skip(&text, word) && text.at == text.end;
}

struct text text_trimmed(struct text text)
{
    text_skip_blanks(&text);
    while (text.end > text.at && is_blank(text.end[-1]))
        text.end--;
    return text;
}

const char *text_find(struct text text, const char *word)
{
    return text_length(text) ? memmem(text.at, text_length(text), word, strlen(word)) : NULL;
}

const char *text_find_last(struct text text, const char *word)
{
    const char *last = NULL;
    for (const char *found; (found = text_find(text, word)); text.at = found + 1)
        last = found;
    return last;
}

void text_skip_blanks(struct text *text)
{
    while (text->at < text->end && is_blank(*text->at))
        text->at++;
}

bool text_skip(struct text *text, const char *word)
{
    const char *at = text->at;
    for (; *word; word++, at++) {
        if (at == text->end || *at != *word)
            return false;
    }
    text->at = at;
    return true;
}

bool text_skip_past(struct text *text, const char *word)
{
    const char *found = text_find(*text, word);
    if (found)
        text->at = found + strlen(word);
    return found;
}

struct text text_take_word(struct text *text)
{
    const char *start = text->at;
    while (text->at < text->end && !is_blank(*text->at))
        text->at++;
    return (struct text){start, text->at};
}

static unsigned digit_value(char character)
{
    if (character >= '0' && character <= '9')
        return (unsigned)(character - '0');
    return character >= 'a' && character <= 'f' ? (unsigned)(character - 'a') + 10 : UINT8_MAX;
}

uint64_t text_take_fraction(struct text *text, uint64_t unit)
{
    uint64_t value = 0;
    for (; text->at < text->end && digit_value(*text->at) < 10; text->at++)
        value += (unit /= 10) * digit_value(*text->at);
    return value;
}

bool text_take_number(struct text *text, unsigned base, uint64_t max, uint64_t *number)
{
    const char *at = text->at;
    uint64_t value = 0;
    for (; at < text->end && digit_value(*at) < base; at++) {
        if (__builtin_mul_overflow(value, base, &value) || __builtin_add_overflow(value, digit_value(*at), &value))
            return false;
    }
    if (at == text->at || value > max)
        return false;
    text->at = at;
    *number = value;
    return true;
}

struct text take_innermost(struct text *stack)
{
    const char *separator = memrchr(stack->at, ';', text_length(*stack));
    const struct text frame = {separator ? separator + 1 : stack->at, stack->end};
    stack->end = separator ? separator : stack->at;
    return frame;
}
