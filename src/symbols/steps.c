#include "symbols/frame.h"

#include <dwarf.h>

#define MAX_DEPTH 16

struct code_place locate_code(const struct dump *dump, uint64_t address)
{
    const struct region *region = space_find(dump->space, address, dump->time);
    struct code_place place = {address, region, region ? region->content : NULL, NULL};
    uint64_t own_address;
    if (place.binary && binary_address_at(place.binary, address - region->start + region->offset, &own_address))
        place.site = binary_site(place.binary, own_address);
    return place;
}

struct evaluation {
    uint64_t values[MAX_DEPTH];
    size_t depth;
    bool has_failed;
};

static void push(struct evaluation *evaluation, uint64_t value)
{
    evaluation->has_failed |= evaluation->depth == MAX_DEPTH;
    if (!evaluation->has_failed)
        evaluation->values[evaluation->depth++] = value;
}

static uint64_t pop(struct evaluation *evaluation)
{
    evaluation->has_failed |= !evaluation->depth;
    return evaluation->has_failed ? 0 : evaluation->values[--evaluation->depth];
}

static void combine(struct evaluation *evaluation, uint8_t atom)
{
    uint64_t second = pop(evaluation);
    uint64_t first = pop(evaluation);
    switch (atom) {
    case DW_OP_plus:
        return push(evaluation, first + second);
    case DW_OP_minus:
        return push(evaluation, first - second);
    case DW_OP_mul:
        return push(evaluation, first * second);
    case DW_OP_and:
        return push(evaluation, first & second);
    case DW_OP_shl:
        return push(evaluation, first << second % 64);
    case DW_OP_ge:
        return push(evaluation, (int64_t)first >= (int64_t)second);
    default:
        evaluation->has_failed = true;
    }
}

/* Only the operations that compilers, linkers and hand-written code use in these tables. */
static void operate(struct evaluation *evaluation, const Dwarf_Op *operation, const struct dump *dump,
                    const struct frame *frame, uint64_t cfa)
{
    uint8_t atom = operation->atom;
    uint64_t word;
    if (atom >= DW_OP_lit0 && atom <= DW_OP_lit31) {
        push(evaluation, atom - DW_OP_lit0);
    } else if (atom >= DW_OP_breg0 && atom <= DW_OP_breg31) {
        push(evaluation, frame->registers[atom - DW_OP_breg0] + operation->number);
    } else if (atom >= DW_OP_const1u && atom <= DW_OP_consts) {
        push(evaluation, operation->number);
    } else if (atom == DW_OP_call_frame_cfa) {
        push(evaluation, cfa);
    } else if (atom == DW_OP_plus_uconst) {
        push(evaluation, pop(evaluation) + operation->number);
    } else if (atom == DW_OP_deref) {
        evaluation->has_failed |= !read_word(dump, pop(evaluation), &word);
        push(evaluation, word);
    } else if (atom == DW_OP_drop) {
        pop(evaluation);
    } else {
        combine(evaluation, atom);
    }
}

static uint64_t as_word(const struct dump *dump, uint64_t value)
{
    return dump->machine->word_size == WORD_SIZE ? value : (uint32_t)value;
}

__attribute__((cold)) static bool run_expression(const struct dump *dump, const struct location *location,
                                                 const struct frame *frame, uint64_t cfa, uint64_t *value)
{
    struct evaluation evaluation = {.depth = 0};
    for (size_t i = 0; i < location->operation_count; i++)
        operate(&evaluation, &location->operations[i], dump, frame, cfa);
    *value = pop(&evaluation);
    return !evaluation.has_failed;
}

static inline bool evaluate(const struct dump *dump, const struct location *location, const struct frame *frame,
                            uint64_t cfa, uint64_t *result)
{
    uint64_t value;
    if (location->operations) {
        if (!run_expression(dump, location, frame, cfa, &value))
            return false;
    } else {
        value =
            (location->base == FROM_CFA ? cfa : frame->registers[location->base]) + (uint64_t)(int64_t)location->offset;
    }
    *result = as_word(dump, value);
    return location->is_value || read_word(dump, *result, result);
}

static enum step return_to(const struct dump *dump, struct frame *frame, uint64_t address, uint64_t stack_pointer)
{
    frame->registers[dump->machine->program_counter] = address & ~dump->signature_bits;
    frame->registers[dump->machine->stack_pointer] = stack_pointer;
    frame->is_caller = true;
    return address ? STEP_TAKEN : STEP_AT_END;
}

enum step step_by_table(const struct dump *dump, const struct rule *rule, struct frame *frame)
{
    const struct architecture *machine = dump->machine;
    const uint64_t stack_pointer = frame->registers[machine->stack_pointer];
    uint64_t cfa;
    /* Only a leaf on arm64, or a signal handler with a stack of its own, need not lie below its caller. */
    if (!evaluate(dump, &rule->cfa, frame, 0, &cfa) ||
        (!rule->is_signal_frame && (cfa < stack_pointer || (cfa == stack_pointer && frame->is_caller))))
        return STEP_FAILED;

    uint64_t values[MAX_REGISTERS];
    bool has_return_address = machine->return_address != machine->program_counter && !frame->is_caller;
    for (size_t i = 0; i < rule->saved_count; i++) {
        const struct location *saved = &rule->saved[i];
        bool is_read = evaluate(dump, saved, frame, cfa, &values[i]);
        if (saved->target == machine->return_address)
            has_return_address = is_read;
        /* In an epilogue, the place of a register that has been restored lies below the dump. */
        if (!is_read)
            values[i] = frame->registers[saved->target];
    }
    if (!has_return_address)
        return STEP_FAILED;

    frame->registers[machine->stack_pointer] = cfa;
    for (size_t i = 0; i < rule->saved_count; i++)
        frame->registers[rule->saved[i].target] = values[i];
    enum step step =
        return_to(dump, frame, frame->registers[machine->return_address], frame->registers[machine->stack_pointer]);
    frame->is_caller = !rule->is_signal_frame;
    return step;
}

enum step step_by_go_table(const struct dump *dump, const struct rule *rule, struct frame *frame)
{
    const struct architecture *machine = dump->machine;
    const bool is_arm64 = machine->elf_machine == EM_AARCH64;
    uint64_t *frame_pointer = &frame->registers[machine->frame_pointer];
    const uint64_t end = frame->registers[machine->stack_pointer] + (uint64_t)rule->cfa.offset;
    /* The return address lies above the frame, or on arm64 at its bottom. The frame pointer is saved just below. */
    const uint64_t slot = is_arm64 ? frame->registers[machine->stack_pointer] : end;
    uint64_t address = frame->registers[machine->return_address];
    if (is_arm64 && !rule->cfa.offset ? frame->is_caller : !read_word(dump, slot, &address))
        return STEP_FAILED;
    uint64_t saved;
    if (rule->cfa.offset && *frame_pointer == slot - machine->word_size)
        *frame_pointer = read_word(dump, *frame_pointer, &saved) ? saved : end - machine->word_size;
    return return_to(dump, frame, address, is_arm64 ? end : end + machine->word_size);
}

enum step step_by_frame_pointer(const struct dump *dump, struct frame *frame)
{
    const struct architecture *machine = dump->machine;
    const uint64_t frame_pointer = frame->registers[machine->frame_pointer];
    uint64_t saved;
    uint64_t address;
    if (frame_pointer < frame->registers[machine->stack_pointer] || frame_pointer % machine->word_size ||
        !read_word(dump, frame_pointer, &saved) || !read_word(dump, frame_pointer + machine->word_size, &address) ||
        !address)
        return STEP_FAILED;
    frame->registers[machine->frame_pointer] = saved;
    return return_to(dump, frame, address, frame_pointer + (uint64_t)2 * machine->word_size);
}
