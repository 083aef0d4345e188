#include "output/widths.h"

#include "base/printable.h"

#include <stdio.h>
#include <string.h>
#include <unistr.h>
#include <uniwidth.h>

int width_of_bytes(const char *text, size_t length)
{
    return u8_width((const uint8_t *)text, length, "UTF-8");
}

int bytes_in_width(const char *text, size_t length, int width)
{
    size_t at = 0;
    for (size_t size; (size = character_size(text + at)) && at + size <= length; at += size) {
        if ((width -= width_of_bytes(text + at, size)) < 0)
            break;
    }
    return (int)at;
}

int width_of(const char *text)
{
    return width_of_bytes(text, strlen(text));
}

int cut_at(const char *text, int width)
{
    return bytes_in_width(text, strlen(text), width);
}

bool format_whole(char *text, size_t size, const char *format, va_list arguments)
{
    if ((size_t)vsnprintf(text, size, format, arguments) < size)
        return true;
    /* What is left of the last character or spelling lies in the last three bytes. */
    text[whole_characters(text, size > 4 ? size - 4 : 0)] = '\0';
    return false;
}
