/*
 * The cursor behind which all binary input is read. A read past the end gives zeros and sets `has_overrun`, so a parser
 * checks once, when it is done. The bytes need no alignment.
 */
#pragma once

#include <byteswap.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define WORD_SIZE sizeof(uint64_t)

struct bytes {
    const unsigned char *at;
    size_t left;
    bool is_swapped;
    bool has_overrun;
};

static inline struct bytes bytes_of(const void *start, size_t size)
{
    return (struct bytes){(const unsigned char *)start, size, false, false};
}

/* NULL past the end. */
static inline const void *bytes_take(struct bytes *bytes, uint64_t size)
{
    const unsigned char *start = bytes->at;
    bytes->has_overrun |= size > bytes->left;
    if (bytes->has_overrun) {
        bytes->left = 0;
        return NULL;
    }
    bytes->at = size ? start + size : start;
    bytes->left -= size;
    return start;
}

static inline const void *bytes_take_items(struct bytes *bytes, uint64_t count, size_t item_size)
{
    return bytes_take(bytes, count > UINT64_MAX / item_size ? UINT64_MAX : count * item_size);
}

static inline struct bytes bytes_take_part(struct bytes *bytes, uint64_t size)
{
    const unsigned char *start = (const unsigned char *)bytes_take(bytes, size);
    return (struct bytes){start, bytes->has_overrun ? 0 : size, bytes->is_swapped, bytes->has_overrun};
}

static inline void bytes_copy(struct bytes *bytes, void *copy, size_t size)
{
    const void *start = bytes_take(bytes, size);
    if (start)
        memcpy(copy, start, size);
    else
        memset(copy, 0, size);
}

static inline uint8_t bytes_u8(struct bytes *bytes)
{
    uint8_t number;
    bytes_copy(bytes, &number, sizeof(number));
    return number;
}

static inline uint16_t bytes_u16(struct bytes *bytes)
{
    uint16_t number;
    bytes_copy(bytes, &number, sizeof(number));
    return bytes->is_swapped ? bswap_16(number) : number;
}

static inline uint32_t bytes_u32(struct bytes *bytes)
{
    uint32_t number;
    bytes_copy(bytes, &number, sizeof(number));
    return bytes->is_swapped ? bswap_32(number) : number;
}

static inline uint64_t bytes_u64(struct bytes *bytes)
{
    uint64_t number;
    bytes_copy(bytes, &number, sizeof(number));
    return bytes->is_swapped ? bswap_64(number) : number;
}

/* Takes a text and its zero byte. Without one, it is an overrun, and the text is empty. */
static inline const char *bytes_string(struct bytes *bytes)
{
    const unsigned char *zero = bytes->left ? (const unsigned char *)memchr(bytes->at, 0, bytes->left) : NULL;
    const char *text = (const char *)bytes_take(bytes, zero ? (uint64_t)(zero - bytes->at) + 1 : UINT64_MAX);
    return text ? text : "";
}

/* As perf's features have it: padded, after its size. */
static inline const char *bytes_sized_string(struct bytes *bytes)
{
    struct bytes padded = bytes_take_part(bytes, bytes_u32(bytes));
    return bytes_string(&padded);
}

static inline size_t round_to_words(size_t size)
{
    return (size + WORD_SIZE - 1) / WORD_SIZE * WORD_SIZE;
}
