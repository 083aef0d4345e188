/* The names of a sample's kernel frames. */
#pragma once

#include "offcpu.h"

/* Empty if it is unknown. Valid until the next look-up. */
const char *frame_name(const struct offcpu_record *record, size_t depth);
/* The same, with the distance of the frame's address from the function's start. */
const char *frame_name_and_offset(const struct offcpu_record *record, size_t depth, uint64_t *offset);

/* A list ends with NULL. A name in it that ends in '*' is a prefix. Suffixes such as .part.0 are ignored. */
bool is_one_of(const char *name, const char *const *list);

/* Remembers a result for each recent stack, since naming frames is slow. A zeroed one is empty. */
struct stack_memo {
    struct memo_slot {
        uint64_t hash;
        bool is_set;
        union {
            unsigned number;
            const char *text;
        };
    } slots[1024];
};

/* The slot of the record's kernel stack. The caller fills it unless it is set. */
struct memo_slot *stack_memo_slot(struct stack_memo *memo, const struct offcpu_record *record);
