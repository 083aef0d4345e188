/* The numbers in the lists of the collector's records. The low byte comes first, on any machine. */
#pragma once

#include "base/cursor.h"

#include <stdint.h>

static inline unsigned char *own_put_number(unsigned char *at, uint64_t number, size_t size)
{
    for (size_t i = 0; i < size; i++)
        *at++ = (unsigned char)(number >> 8 * i);
    return at;
}

/* The list must have that many bytes left. */
static inline uint64_t own_take_number(struct text *list, size_t size)
{
    uint64_t number = 0;
    for (size_t i = 0; i < size; i++)
        number |= (uint64_t)(unsigned char)*list->at++ << 8 * i;
    return number;
}
