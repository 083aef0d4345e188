#include "top/arm64frames.h"

#include <dwarf.h>
#include <stdlib.h>
#include <string.h>

/* In the kernel's struct rt_sigframe */
#define SAVED_REGISTERS_AT 312
#define FPSIMD_AT 592
#define FPSIMD_HEADER 0x0000021046508001
#define SIGNAL_FRAME_SIZE 4688

/* Nothing can be read from here on, so the stack ends. */
#define UNKNOWN_SP (1ULL << 54)

/*
 * A signature reaches from the size of the address space, which is 36 to 52 bits, up to bit 54. No valid address is
 * wider than those of the stack and the mappings.
 */
static uint64_t signature_bits(uint64_t addresses)
{
    const uint64_t below_bit_55 = (1ULL << 55) - 1;
    return below_bit_55 & ~(UINT64_MAX >> __builtin_clzll((addresses & below_bit_55) | 1));
}

void arm64_frame_init(struct arm64_frame *frame, Dwfl *modules, uint64_t modules_end, const struct sample_stack *stack)
{
    *frame = (struct arm64_frame){.modules = modules, .stack = stack};
    memcpy(frame->registers, stack->registers + 1, sizeof(frame->registers));
    frame->signature_bits = signature_bits((modules_end - 1) | frame->registers[ARM64_SP]);
    frame->registers[ARM64_LR] &= ~frame->signature_bits;
}

bool arm64_frame_take(struct arm64_frame *frame, Dwfl_Frame *caller, uint64_t call)
{
    frame->registers[ARM64_PC] = call;
    frame->is_caller = true;
    return dwfl_frame_reg(caller, ARM64_FP, &frame->registers[ARM64_FP]) == 0 &&
           dwfl_frame_reg(caller, ARM64_SP, &frame->registers[ARM64_SP]) == 0;
}

/* The caller frees it. */
static Dwarf_Frame *find_cfi(Dwfl *modules, uint64_t address)
{
    Dwarf_CFI *(*const tables[])(Dwfl_Module *, Dwarf_Addr *) = {dwfl_module_eh_cfi, dwfl_module_dwarf_cfi};
    Dwfl_Module *module = dwfl_addrmodule(modules, address);
    for (size_t i = 0; module && i < sizeof(tables) / sizeof(*tables); i++) {
        Dwarf_Addr bias;
        Dwarf_CFI *table = tables[i](module, &bias);
        Dwarf_Frame *cfi;
        if (table && dwarf_cfi_addrframe(table, address - bias, &cfi) == 0)
            return cfi;
    }
    return NULL;
}

bool has_cfi(Dwfl *modules, uint64_t address)
{
    Dwarf_Frame *cfi = find_cfi(modules, address);
    bool is_found = cfi;
    free(cfi);
    return is_found;
}

/* 0 outside the dump, and below the current frame, so that each step makes progress. */
static uint64_t stack_word(const struct arm64_frame *frame, uint64_t address)
{
    const struct sample_stack *stack = frame->stack;
    uint64_t offset = address - stack->registers[1 + ARM64_SP];
    uint64_t word = 0;
    if (address >= frame->registers[ARM64_SP] && offset < stack->size && stack->size - offset >= sizeof(word))
        memcpy(&word, (const char *)stack->bytes + offset, sizeof(word));
    return word;
}

static uint64_t saved_register(const struct arm64_frame *frame, uint64_t signal_frame, size_t number)
{
    return stack_word(frame, signal_frame + SAVED_REGISTERS_AT + number * sizeof(uint64_t));
}

/* Above its frame, the kernel puts a copy of the interrupted code's FP and LR, and points FP there. 0 if there is none.
 */
static uint64_t find_signal_frame(const struct arm64_frame *frame)
{
    const uint64_t fp = frame->registers[ARM64_FP];
    const uint64_t copied_fp = stack_word(frame, fp);
    const uint64_t starts[] = {frame->registers[ARM64_SP], fp - SIGNAL_FRAME_SIZE};
    for (size_t i = 0; i < sizeof(starts) / sizeof(*starts); i++) {
        if (starts[i] >= frame->registers[ARM64_SP] && fp >= starts[i] + SIGNAL_FRAME_SIZE &&
            stack_word(frame, starts[i] + FPSIMD_AT) == FPSIMD_HEADER &&
            (!copied_fp || copied_fp == saved_register(frame, starts[i], ARM64_FP)))
            return starts[i];
    }
    return 0;
}

static bool leave_signal_frame(struct arm64_frame *frame, uint64_t start)
{
    const struct arm64_frame trampoline = *frame;
    for (size_t i = 0; i < ARM64_REGISTER_COUNT; i++)
        frame->registers[i] = saved_register(&trampoline, start, i);
    frame->registers[ARM64_LR] &= ~frame->signature_bits;
    /* The handler can have a stack of its own. */
    if (frame->registers[ARM64_SP] <= start)
        frame->registers[ARM64_SP] = UNKNOWN_SP;
    frame->is_caller = false;
    return frame->registers[ARM64_PC];
}

/* From SP to where a function has saved FP. It then points FP there. */
static bool find_record_offset(Dwarf_Frame *cfi, uint64_t *offset)
{
    Dwarf_Op room[3];
    Dwarf_Op *cfa;
    Dwarf_Op *fp;
    size_t count;
    *offset = 0;
    if (!cfi || dwarf_frame_cfa(cfi, &cfa, &count) || count != 1 || cfa->atom != DW_OP_bregx)
        return false;
    /* Then SP does not matter. */
    if (cfa->number == ARM64_FP)
        return true;
    if (cfa->number != ARM64_SP || dwarf_frame_register(cfi, ARM64_FP, room, &fp, &count) || count != 2 ||
        fp[1].atom != DW_OP_plus_uconst)
        return false;
    *offset = cfa->number2 + fp[1].number;
    return true;
}

/* After a step without CFI, SP is a lower bound. The caller's CFI may need the true one. */
static void recover_sp(struct arm64_frame *frame, bool was_leaf)
{
    Dwarf_Word *registers = frame->registers;
    Dwarf_Frame *cfi = find_cfi(frame->modules, registers[ARM64_PC]);
    uint64_t offset;
    if (find_record_offset(cfi, &offset) && registers[ARM64_FP] >= offset &&
        registers[ARM64_FP] - offset >= registers[ARM64_SP])
        registers[ARM64_SP] = registers[ARM64_FP] - offset;
    else if (cfi && !was_leaf)
        registers[ARM64_SP] = UNKNOWN_SP;
    free(cfi);
}

/* Once a function has called another, LR points into itself. Anywhere else, it is the return address. */
static bool returns_to_lr(const struct arm64_frame *frame)
{
    const uint64_t call = frame->registers[ARM64_LR] - 1;
    const Dwfl_Module *module = frame->is_caller ? NULL : dwfl_addrmodule(frame->modules, call);
    return module &&
           (module != dwfl_addrmodule(frame->modules, frame->registers[ARM64_PC]) || has_cfi(frame->modules, call));
}

bool arm64_frame_leave(struct arm64_frame *frame)
{
    const uint64_t signal_frame = find_signal_frame(frame);
    if (signal_frame)
        return leave_signal_frame(frame, signal_frame);

    Dwarf_Word *registers = frame->registers;
    const uint64_t saved_fp = stack_word(frame, registers[ARM64_FP]);
    const uint64_t saved_lr = stack_word(frame, registers[ARM64_FP] + sizeof(uint64_t)) & ~frame->signature_bits;
    /* Until a function has saved its return address, FP is still the caller's. */
    const bool is_leaf = saved_lr != registers[ARM64_LR] && returns_to_lr(frame);
    if (!is_leaf && !saved_lr)
        return false;
    registers[ARM64_PC] = (is_leaf ? registers[ARM64_LR] : saved_lr) - 1;
    if (!is_leaf) {
        registers[ARM64_SP] = registers[ARM64_FP] + 2 * sizeof(uint64_t);
        registers[ARM64_FP] = saved_fp;
    }
    registers[ARM64_LR] = 0;
    frame->is_caller = true;
    recover_sp(frame, is_leaf);
    return true;
}
