#include "os/arguments.h"

#include <err.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#define PLAIN_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=:,./@%"

void arguments_deinit(struct arguments *arguments)
{
    for (char *const *word = arguments_vector(arguments); *word; word++)
        free(*word);
    array_deinit(&arguments->items);
}

void arguments_add(struct arguments *arguments, const char *format, ...)
{
    char *word;
    va_list values;
    va_start(values, format);
    int length = vasprintf(&word, format, values);
    va_end(values);

    bool is_first = arguments->items.count == 0;
    if (length < 0 || (is_first && !array_append(&arguments->items, sizeof(word))) ||
        !array_append(&arguments->items, sizeof(word)))
        errx(EXIT_FAILURE, "Out of memory.");
    ((char **)arguments->items.items)[arguments->items.count - 2] = word;
}

void arguments_add_all(struct arguments *arguments, char *const *more)
{
    for (; *more; more++)
        arguments_add(arguments, "%s", *more);
}

char *const *arguments_vector(const struct arguments *arguments)
{
    static char *const none[] = {NULL};
    return arguments->items.count ? arguments->items.items : none;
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

void arguments_print(const struct arguments *arguments, FILE *out)
{
    for (char *const *word = arguments_vector(arguments); *word; word++) {
        print_word(*word, out);
        fputc(word[1] ? ' ' : '\n', out);
    }
}
