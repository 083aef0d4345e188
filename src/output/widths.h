/* Measures and cuts printable texts by the columns that a terminal gives them, whatever the locale. */
#pragma once

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>

/* Both look at no more than `length` bytes. */
int width_of_bytes(const char *text, size_t length);
/* For "%.*s": how many of them fit the width. A character keeps the marks that combine with it. */
int bytes_in_width(const char *text, size_t length, int width);

int width_of(const char *text);
int cut_at(const char *text, int width);

/* As vsnprintf(), but it cuts between characters. Returns false if it had to. */
__attribute__((format(printf, 3, 0))) bool format_whole(char *text, size_t size, const char *format, va_list arguments);
