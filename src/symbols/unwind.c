#include "symbols/unwind.h"

#include "model/cutstack.h"

/* The first instructions of a program or of its loader often have no rule. */
#define ENTRY_CODE_SIZE 128

static bool is_full(const struct unwound *result)
{
    return result->count >= MAX_USER_FRAMES - 1;
}

/* Readers look every frame but the first up at the address before. Returns NULL unless it is code. */
static const struct code_place *add_frame(const struct dump *dump, struct unwound *result, uint64_t address,
                                          bool is_caller)
{
    struct code_place *place = &result->places[result->count];
    *place = locate_code(dump, address - is_caller);
    if (is_full(result) || (!place->is_mapped && result->count))
        return NULL;
    result->addresses[result->count] = place->address + (result->count > 0);
    result->count++;
    return place;
}

static bool is_outermost(const struct code_place *place)
{
    return rule_at(place)->kind == RULE_OUTERMOST ||
           (place->site && place->site->rule.kind == RULE_UNKNOWN && place->binary->entry &&
            place->site->address - place->binary->entry < ENTRY_CODE_SIZE);
}

static bool keeps_frame_pointer(const struct code_place *place)
{
    return place->is_mapped && (!place->binary || rule_at(place)->keeps_frame_pointer);
}

/*
 * The kernel's walk reaches what the dump lacks: the rest of a deep stack, or the goroutine that Go has left for the
 * thread's own stack. It counts from the frame that has this frame pointer, for as long as each function keeps one.
 */
static bool follow_kernels_walk(const struct dump *dump, uint64_t first_pointer, uint64_t pointer,
                                struct unwound *result)
{
    const struct sample_stack *stack = dump->stack;
    size_t index = 1;
    for (; first_pointer != pointer; index++) {
        if (index >= stack->user_frame_count || !read_word(dump, first_pointer, &first_pointer))
            return false;
    }
    for (; index < stack->user_frame_count && keeps_frame_pointer(&result->places[result->count - 1]); index++) {
        const struct code_place *place =
            add_frame(dump, result, stack->user_frames[index] & ~dump->signature_bits, true);
        if (!place || is_outermost(place))
            return place;
    }
    return false;
}

static enum step step(const struct dump *dump, const struct code_place *place, struct frame *frame)
{
    const struct rule *rule = rule_at(place);
    if (is_outermost(place))
        return STEP_AT_END;
    if (!place->is_mapped || (place->site && place->binary->machine != dump->machine))
        return STEP_FAILED;
    if (rule->kind == RULE_GO)
        return step_by_go_table(dump, rule, frame);
    if (rule->kind == RULE_SWITCHES_STACK)
        return step_by_frame_pointer(dump, frame);
    /* The rules of arm64's signal trampoline, where it has any, skip the interrupted function. */
    if (dump->machine->elf_machine == EM_AARCH64 && (rule->kind == RULE_UNKNOWN || rule->is_signal_frame))
        return step_over_arm64_code(dump, frame);
    return rule->kind == RULE_TABLE ? step_by_table(dump, rule, frame) : step_over_x86_code(dump, place, frame);
}

static struct frame first_frame(const struct architecture *machine, uint64_t mask, const struct sample_stack *stack)
{
    struct frame frame = {.is_caller = false};
    for (size_t number = 0; number <= machine->program_counter; number++) {
        uint64_t bit = UINT64_C(1) << machine->perf_numbers[number];
        size_t index = 1 + (size_t)__builtin_popcountll(mask & (bit - 1));
        uint64_t value = mask & bit && index < stack->register_count ? stack->registers[index] : 0;
        frame.registers[number] = machine->word_size == WORD_SIZE ? value : (uint32_t)value;
    }
    return frame;
}

/* Returns whether the stack is whole. */
static bool unwind_dump(struct dump *dump, uint64_t register_mask, struct unwound *result)
{
    const struct architecture *machine = dump->machine;
    struct frame frame = first_frame(machine, register_mask, dump->stack);
    const uint64_t first_pointer = frame.registers[machine->frame_pointer];
    dump->start = frame.registers[machine->stack_pointer];
    if (machine->elf_machine == EM_AARCH64)
        dump->signature_bits = arm64_signature_bits(space_highest_address(dump->space) | dump->start);

    const bool has_result = register_mask >> machine->perf_numbers[RESULT_REGISTER] & 1;
    const struct code_place *place;
    while ((place = add_frame(dump, result, frame.registers[machine->program_counter], frame.is_caller))) {
        if (result->count == 1 && has_result && is_new_thread(dump, place, &frame))
            return true;
        const bool was_caller = frame.is_caller;
        enum step taken = step(dump, place, &frame);
        if (taken == STEP_AT_END)
            return true;
        if (taken == STEP_FAILED)
            return follow_kernels_walk(dump, first_pointer, frame.registers[machine->frame_pointer], result);
        /* Nothing has called a signal's trampoline: the handler returns to its first byte. */
        if (was_caller && !frame.is_caller) {
            result->count--;
            add_frame(dump, result, place->address + 1, false);
        }
    }
    return false;
}

static bool keep_kernels_walk(const struct dump *dump, struct unwound *result)
{
    const struct code_place *place = NULL;
    for (size_t i = 0; i < dump->stack->user_frame_count && (!i || place); i++)
        place = add_frame(dump, result, dump->stack->user_frames[i], i > 0);
    return !result->count || is_outermost(&result->places[result->count - 1]);
}

void unwind(const struct sample_source *source, const struct sample_stack *stack, struct unwound *result)
{
    uint64_t abi = stack->register_count ? *stack->registers : 0;
    struct dump dump = {architecture_of_sample(source->architecture, abi), stack, .space = source->space,
                        .time = source->time};
    result->count = 0;
    if (dump.machine ? unwind_dump(&dump, source->register_mask, result) : keep_kernels_walk(&dump, result))
        return;
    result->places[result->count] = (struct code_place){.address = CUT_STACK_ADDRESS};
    result->addresses[result->count++] = CUT_STACK_ADDRESS;
}
