/* A pool of printable texts. Equal texts have the same address, which stays valid as long as the pool. */
#pragma once

#include "base/array.h"
#include "base/printable.h"
#include "base/table.h"

#include <stdbool.h>
#include <stdint.h>

struct texts {
    struct table by_hash;
    struct array draft;
    bool out_of_memory;
};

void texts_deinit(struct texts *texts);

/* A text is built in pieces. texts_take() ends it, and returns NULL if it is empty or memory ran out. */
void texts_add(struct texts *texts, const char *piece, size_t length);
/* These two add a text that is printable already. */
void texts_add_printable(struct texts *texts, const char *text);
void texts_add_part(struct texts *texts, const char *text, size_t length);
/* Adds a frame of a folded stack. ';' separates frames, so one inside a name becomes ':'. */
void texts_add_frame(struct texts *texts, const char *name, bool is_printable);
const char *texts_take(struct texts *texts);
/* NULL unless the pool has it. */
const char *texts_find(const struct texts *texts, const char *text, size_t length);

/* "NAME+0x1c", or the name alone if the offset is 0. */
const char *texts_intern(struct texts *texts, const char *name, uint64_t offset);

/* As strcmp(), with NULL for an empty text. */
int compare_texts(const char *first, const char *second);
