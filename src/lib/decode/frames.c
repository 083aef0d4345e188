#include "decode/frames.h"

#include <string.h>

const char *frame_name_and_offset(const struct offcpu_record *record, size_t depth, uint64_t *offset)
{
    /* A return address can lie just past the end of its function. */
    uint64_t step_back = depth > 0;
    const struct offcpu_symbols *symbols = record->symbols;
    *offset = 0;
    const char *name =
        symbols ? symbols->find(symbols->context, record->kernel_frames[depth] - step_back, offset) : NULL;
    *offset += step_back;
    return name ? name : "";
}

const char *frame_name(const struct offcpu_record *record, size_t depth)
{
    uint64_t offset;
    return frame_name_and_offset(record, depth, &offset);
}

bool is_one_of(const char *name, const char *const *list)
{
    for (; *list; list++) {
        if (**list != *name)
            continue;
        size_t length = strcspn(*list, "*");
        if (strncmp(name, *list, length) == 0 && ((*list)[length] || !name[length] || name[length] == '.'))
            return true;
    }
    return false;
}

struct memo_slot *stack_memo_slot(struct stack_memo *memo, const struct offcpu_record *record)
{
    uint64_t hash = record->kernel_frame_count;
    for (size_t depth = 0; depth < record->kernel_frame_count; depth++) {
        hash = (hash ^ record->kernel_frames[depth]) * 0x9e3779b97f4a7c15U;
        hash ^= hash >> 32;
    }
    struct memo_slot *slot = &memo->slots[hash % (sizeof(memo->slots) / sizeof(*memo->slots))];
    if (slot->hash != hash)
        *slot = (struct memo_slot){.hash = hash};
    return slot;
}
