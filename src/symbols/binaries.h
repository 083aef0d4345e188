/* The binaries of a recording's processes. Each is opened once, however many processes map it. */
#pragma once

#include "symbols/binary.h"
#include "symbols/search.h"

/* A zeroed one is empty. */
struct binaries {
    struct array all; /* of struct binary *, by their numbers */
    struct table by_key;
    uint64_t latest_number;
};

void binaries_deinit(struct binaries *binaries);

static inline struct binary *binaries_at(const struct binaries *binaries, size_t index)
{
    return ((struct binary **)binaries->all.items)[index];
}

/* NULL unless it is open already. `mapped_at` is as for find_binary(). */
struct binary *binaries_find(const struct binaries *binaries, const struct mapping *mapping, uint64_t mapped_at);
/* One that cannot be found is listed too, without a descriptor. Returns NULL when out of memory. */
struct binary *binaries_hold(struct binaries *binaries, const struct search *search, const struct relatives *relatives,
                             const struct mapping *mapping, uint64_t mapped_at);

/* Frees those that are not marked as in use, and clears the marks. */
void binaries_sweep(struct binaries *binaries);
