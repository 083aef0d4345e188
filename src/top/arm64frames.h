/*
 * What libdw cannot do for arm64: strip the signatures of pointer authentication, and step over code that has no call
 * frame information (CFI), such as the vdso, the signal trampoline, PLT entries and generated code.
 */
#pragma once

#include "perfdata/records.h"

#include <elfutils/libdwfl.h>

/* By DWARF's numbers, which are also perf's */
enum {
    ARM64_FP = 29,
    ARM64_LR,
    ARM64_SP,
    ARM64_PC,
    ARM64_REGISTER_COUNT
};

struct arm64_frame {
    Dwfl *modules;
    const struct sample_stack *stack;
    uint64_t signature_bits;
    Dwarf_Word registers[ARM64_REGISTER_COUNT]; /* a caller's PC lies in its call */
    bool is_caller;                             /* and not where the thread was interrupted */
};

/* The innermost frame. `modules_end` is the end of the process's highest mapping of code. */
void arm64_frame_init(struct arm64_frame *frame, Dwfl *modules, uint64_t modules_end, const struct sample_stack *stack);
/* Continues from a caller that libdw has found. Returns false if that has no known FP or SP. */
bool arm64_frame_take(struct arm64_frame *frame, Dwfl_Frame *caller, uint64_t call);

bool has_cfi(Dwfl *modules, uint64_t address);
/* Steps from a frame without CFI to its caller. Returns false at the end of the stack. */
bool arm64_frame_leave(struct arm64_frame *frame);
