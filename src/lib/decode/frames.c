#include "decode/frames.h"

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
        size_t at = 0;
        while ((*list)[at] == name[at] && name[at] && name[at] != '*')
            at++;
        if ((*list)[at] == '*' || (!(*list)[at] && (!name[at] || name[at] == '.')))
            return true;
    }
    return false;
}

struct memo_slot *stack_memo_slot(struct stack_memo *memo, const struct offcpu_record *record)
{
    uint64_t hash = record->kernel_frame_count;
    /* Each frame is mixed by itself, so that the CPU can work on several at once. */
    for (size_t depth = 0; depth < record->kernel_frame_count; depth++) {
        uint64_t mixed = (record->kernel_frames[depth] + (depth << 40)) * 0x9e3779b97f4a7c15U;
        hash += (mixed ^ mixed >> 32) * 0xd6e8feb86659fd93U;
    }
    hash ^= hash >> 32;
    struct memo_slot *slot = &memo->slots[hash % (sizeof(memo->slots) / sizeof(*memo->slots))];
    if (slot->hash != hash)
        *slot = (struct memo_slot){.hash = hash};
    return slot;
}
