#include "cli/words.h"

#include <err.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#define PLAIN_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=:,./@%"

void words_deinit(struct words *words)
{
    for (char *const *word = words_vector(words); *word; word++)
        free(*word);
    array_deinit(&words->items);
}

void words_add(struct words *words, const char *format, ...)
{
    char *word;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&word, format, arguments);
    va_end(arguments);

    bool is_first = words->items.count == 0;
    if (length < 0 || (is_first && !array_append(&words->items, sizeof(word))) ||
        !array_append(&words->items, sizeof(word)))
        errx(EXIT_FAILURE, "Out of memory.");
    ((char **)words->items.items)[words->items.count - 2] = word;
}

void words_add_all(struct words *words, char *const *more)
{
    for (; *more; more++)
        words_add(words, "%s", *more);
}

char *const *words_vector(const struct words *words)
{
    static char *const none[] = {NULL};
    return words->items.count ? words->items.items : none;
}

static void print_word(const char *word, FILE *out)
{
    if (*word && !word[strspn(word, PLAIN_CHARACTERS)]) {
        fputs(word, out);
        return;
    }
    if (!strpbrk(word, "\"$`\\!")) {
        fprintf(out, "\"%s\"", word);
        return;
    }
    fputc('\'', out);
    for (; *word; word++) {
        if (*word == '\'')
            fputs("'\\''", out);
        else
            fputc(*word, out);
    }
    fputc('\'', out);
}

void words_print(const struct words *words, FILE *out)
{
    for (char *const *word = words_vector(words); *word; word++) {
        print_word(*word, out);
        fputc(word[1] ? ' ' : '\n', out);
    }
}
