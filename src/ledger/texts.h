/* A pool of printable texts. Equal texts have the same id, which is never 0. */
#ifndef OFFCPU_LEDGER_TEXTS_H
#define OFFCPU_LEDGER_TEXTS_H

#include "base/array.h"
#include "base/table.h"

#include <stdbool.h>
#include <stdint.h>

typedef uint32_t text_id;
#define NO_TEXT 0

struct texts {
    struct table by_hash;
    struct array by_id;
    struct array draft;
    bool out_of_memory;
};

void texts_init(struct texts *texts);
void texts_deinit(struct texts *texts);

/* A text is drafted in pieces. texts_take() returns NO_TEXT for an empty one, and when out of memory. */
void texts_add(struct texts *texts, const char *piece, size_t length);
/* Adds a ';' unless it is the first, and keeps that character out of the name. */
void texts_add_frame(struct texts *texts, const char *name);
/* For a name that is printable already. */
void texts_add_frame_of(struct texts *texts, text_id name);
text_id texts_take(struct texts *texts);

text_id texts_intern(struct texts *texts, const char *text);
/* "NAME+0x1c", or the name alone if the offset is 0. */
text_id texts_intern_symbol(struct texts *texts, const char *name, uint64_t offset);

/* NULL for NO_TEXT. */
const char *texts_get(const struct texts *texts, text_id id);

#endif
