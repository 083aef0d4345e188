/*
 * Steps over x86 code without unwind tables. Generated code and some binaries keep a frame pointer. Others, such as
 * musl, keep none: there the step is to the nearest return address on the stack that can be shown to be live.
 */
#include "base/saturate.h"
#include "symbols/frame.h"

#define MAX_SCANNED_WORDS 512
#define CHECKED_CALLERS 16
#define CALL_SIZE 6
#define ENDBR64 "\xf3\x0f\x1e\xfa"
#define PUSH_RBP 0x55
#define SET_RBP "\x48\x89\xe5"
#define PROLOGUE_SIZE 48

/* What stands at an address, after an optional endbr64. */
static const unsigned char *read_instructions(const struct binary *binary, uint64_t address, unsigned char code[8])
{
    binary_read_code(binary, address, code, 8);
    return memcmp(code, ENDBR64, 4) == 0 ? code + 4 : code;
}

/* Whether the place lies in a call that leaves its binary, or that goes to code without a rule. */
static bool calls_foreign_code(const struct code_place *place)
{
    const uint64_t next = place->site->address + 1;
    unsigned char code[8];
    binary_read_code(place->binary, next - CALL_SIZE, code, CALL_SIZE);
    if (code[0] == 0xff && code[1] == 0x15) /* call *SLOT(%rip) */
        return true;
    if (code[1] != 0xe8)
        return false;
    int32_t distance;
    memcpy(&distance, code + 2, sizeof(distance));
    const uint64_t target = next + (uint64_t)(int64_t)distance;
    const unsigned char *jump = read_instructions(place->binary, target, code);
    jump += *jump == 0xf2;
    const struct code_site *callee =
        binary_offset_of(place->binary, target, &(uint64_t){0}) ? binary_site(place->binary, target) : NULL;
    return callee && ((jump[0] == 0xff && jump[1] == 0x25) || callee->rule.kind == RULE_UNKNOWN);
}

static struct code_place caller_at(const struct dump *dump, const struct frame *frame)
{
    return locate_code(dump, frame->registers[dump->machine->program_counter] - 1);
}

/*
 * A function that has returned leaves its frames on the stack. Unwinding those leads either to no code, or to the live
 * call, which then seems to have reached a function of its own binary although it is one that leaves it.
 */
static bool has_live_callers(const struct dump *dump, struct frame frame, struct code_place place)
{
    for (int i = 0; i < CHECKED_CALLERS && rule_at(&place)->kind == RULE_TABLE; i++) {
        if (step_by_table(dump, rule_at(&place), &frame) != STEP_TAKEN)
            return i > 0 && !dump->stack->reaches_top;
        const struct code_place caller = caller_at(dump, &frame);
        if (!caller.is_mapped || (caller.site && caller.binary == place.binary && calls_foreign_code(&caller)))
            return false;
        place = caller;
    }
    return true;
}

/* The skipped code may have saved the caller's frame pointer, and changed it. */
static bool return_through(const struct dump *dump, struct frame *frame, uint64_t slot, uint64_t address)
{
    const struct architecture *machine = dump->machine;
    const struct code_place place = locate_code(dump, address - 1);
    if (rule_at(&place)->kind != RULE_TABLE || !calls_foreign_code(&place))
        return false;
    struct frame caller = *frame;
    caller.is_caller = true;
    caller.registers[machine->program_counter] = address;
    caller.registers[machine->stack_pointer] = slot + WORD_SIZE;
    for (uint64_t saved = slot; !has_live_callers(dump, caller, place);) {
        saved -= WORD_SIZE;
        if (!rule_at(&place)->keeps_frame_pointer || slot - saved > 6 * WORD_SIZE ||
            saved < frame->registers[machine->stack_pointer] ||
            !read_word(dump, saved, &caller.registers[machine->frame_pointer]))
            return false;
    }
    *frame = caller;
    return true;
}

/* A call is 0xe8 and four bytes, or 0xff and one to six. */
static bool may_be_return_address(const struct dump *dump, uint64_t word)
{
    const struct code_place place = locate_code(dump, word - 1);
    unsigned char code[CALL_SIZE + 1];
    if (rule_at(&place)->kind == RULE_UNKNOWN)
        return false;
    binary_read_code(place.binary, place.site->address + 1 - sizeof(code), code, sizeof(code));
    return code[2] == 0xe8 || memchr(code, 0xff, sizeof(code) - 1);
}

/* Compilers put other instructions before and between the two. */
static bool has_set_frame_pointer(const struct code_place *place, const struct function *function)
{
    unsigned char code[PROLOGUE_SIZE];
    const size_t size = at_most(place->site->address - function->address, sizeof(code));
    binary_read_code(place->binary, function->address, code, size);
    const unsigned char *push = memchr(code, PUSH_RBP, size);
    return push && memmem(push, (size_t)(code + size - push), SET_RBP, strlen(SET_RBP));
}

static enum step scan(const struct dump *dump, struct frame *frame, uint64_t limit)
{
    const uint64_t start = frame->registers[dump->machine->stack_pointer];
    bool has_seen_caller = false;
    for (uint64_t slot = start, word; slot < limit && slot - start < MAX_SCANNED_WORDS * WORD_SIZE; slot += WORD_SIZE) {
        /* The C library has started the program or the thread, if nothing else is left. */
        if (!read_word(dump, slot, &word))
            return dump->stack->reaches_top && frame->is_caller && !has_seen_caller ? STEP_AT_END : STEP_FAILED;
        if (return_through(dump, frame, slot, word))
            return STEP_TAKEN;
        has_seen_caller |= may_be_return_address(dump, word);
    }
    return STEP_FAILED;
}

enum step step_over_x86_code(const struct dump *dump, const struct code_place *place, struct frame *frame)
{
    if (!place->binary || dump->machine->word_size != WORD_SIZE)
        return step_by_frame_pointer(dump, frame);
    const struct function *function = place->site ? place->site->function : NULL;
    if (function && has_set_frame_pointer(place, function))
        return step_by_frame_pointer(dump, frame);

    /* Of a nameless function, nothing says whether the frame pointer is its own or that of an outer one. */
    struct frame by_pointer = *frame;
    bool may_use_pointer =
        !function && step_by_frame_pointer(dump, &by_pointer) && caller_at(dump, &by_pointer).is_mapped;
    enum step step = scan(dump, frame, may_use_pointer ? frame->registers[dump->machine->frame_pointer] : UINT64_MAX);
    if (step || !may_use_pointer)
        return step;
    *frame = by_pointer;
    return STEP_TAKEN;
}
