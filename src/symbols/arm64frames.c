/* Steps over arm64 code without unwind tables: the vdso, the signal trampoline, PLT entries and generated code. */
#include "symbols/frame.h"

enum {
    FP = 29,
    LR,
    SP,
    PC,
};

/* In the kernel's struct rt_sigframe */
#define SAVED_REGISTERS_AT 312
#define FPSIMD_AT 592
#define FPSIMD_HEADER 0x0000021046508001
#define SIGNAL_FRAME_SIZE 4688

/* Nothing can be read from here on. */
#define UNKNOWN_SP (1ULL << 54)

/*
 * A signature reaches from the size of the address space, which is 36 to 52 bits, up to bit 54. No valid address is
 * wider than those of the stack and the mappings.
 */
uint64_t arm64_signature_bits(uint64_t addresses)
{
    const uint64_t below_bit_55 = (1ULL << 55) - 1;
    return below_bit_55 & ~(UINT64_MAX >> __builtin_clzll((addresses & below_bit_55) | 1));
}

/* 0 outside the dump */
static uint64_t word_at(const struct dump *dump, uint64_t address)
{
    uint64_t word;
    read_word(dump, address, &word);
    return word;
}

static uint64_t saved_register(const struct dump *dump, uint64_t signal_frame, size_t number)
{
    return word_at(dump, signal_frame + SAVED_REGISTERS_AT + number * WORD_SIZE);
}

/* Above a signal's frame, the kernel puts a copy of the interrupted code's FP and LR, and points FP there. */
static bool leave_signal_frame(const struct dump *dump, struct frame *frame)
{
    const uint64_t fp = frame->registers[FP];
    const uint64_t copied_fp = word_at(dump, fp);
    const uint64_t starts[] = {frame->registers[SP], fp - SIGNAL_FRAME_SIZE};
    for (size_t i = 0; i < sizeof(starts) / sizeof(*starts); i++) {
        if (starts[i] < frame->registers[SP] || fp < starts[i] + SIGNAL_FRAME_SIZE ||
            word_at(dump, starts[i] + FPSIMD_AT) != FPSIMD_HEADER ||
            (copied_fp && copied_fp != saved_register(dump, starts[i], FP)))
            continue;
        for (size_t number = 0; number <= PC; number++)
            frame->registers[number] = saved_register(dump, starts[i], number);
        frame->is_caller = false;
        return true;
    }
    return false;
}

/* After a step along FP, SP is only a lower bound. A caller's rule that counts from SP also says where FP points. */
static void recover_sp(const struct dump *dump, struct frame *frame)
{
    uint64_t *registers = frame->registers;
    const struct code_place caller = locate_code(dump, registers[PC] - 1);
    const struct rule *rule = rule_at(&caller);
    if (rule->kind != RULE_TABLE || rule->cfa.operations || rule->cfa.base != SP)
        return;
    const uint64_t lowest = registers[SP];
    registers[SP] = UNKNOWN_SP;
    for (size_t i = 0; i < rule->saved_count; i++) {
        uint64_t sp = registers[FP] - (uint64_t)((int64_t)rule->cfa.offset + rule->saved[i].offset);
        if (rule->saved[i].target == FP && rule->saved[i].base == FROM_CFA && sp >= lowest)
            registers[SP] = sp;
    }
}

/* Once a function has called another, LR points into itself. Anywhere else, it is the return address. */
static bool returns_to_lr(const struct dump *dump, const struct frame *frame, uint64_t lr)
{
    const struct code_place call = locate_code(dump, lr - 1);
    return !frame->is_caller && call.is_mapped &&
           (call.binary != locate_code(dump, frame->registers[PC]).binary || rule_at(&call)->kind != RULE_UNKNOWN);
}

enum step step_over_arm64_code(const struct dump *dump, struct frame *frame)
{
    if (leave_signal_frame(dump, frame))
        return STEP_TAKEN;
    /* Until a function has saved its return address, FP is still the caller's. */
    const uint64_t lr = frame->registers[LR] & ~dump->signature_bits;
    if ((word_at(dump, frame->registers[FP] + WORD_SIZE) & ~dump->signature_bits) != lr &&
        returns_to_lr(dump, frame, lr)) {
        const uint64_t sp = frame->registers[SP];
        frame->registers[PC] = lr;
        frame->is_caller = true;
        recover_sp(dump, frame);
        frame->registers[SP] = frame->registers[SP] == UNKNOWN_SP ? sp : frame->registers[SP];
        return STEP_TAKEN;
    }
    enum step step = step_by_frame_pointer(dump, frame);
    if (step == STEP_TAKEN)
        recover_sp(dump, frame);
    return step;
}
