#include "stacks.h"

#include "base/saturate.h"

#include <stdlib.h>
#include <string.h>
#include <ucontext.h>

#ifdef __x86_64__
#define STACK_POINTER_INDEX 7
#else
#define STACK_POINTER_INDEX 31
#endif

/* NOLINTNEXTLINE(bugprone-reserved-identifier): glibc's name for where exec left the stack pointer */
extern void *__libc_stack_end;

static void copy_registers(const mcontext_t *context, struct taken_stack *stack)
{
#ifdef __x86_64__
    static const int order[] = {REG_RAX, REG_RBX, REG_RCX, REG_RDX,    REG_RSI,    REG_RDI, REG_RBP,
                                REG_RSP, REG_RIP, REG_EFL, REG_CSGSFS, REG_CSGSFS, REG_R8,  REG_R9,
                                REG_R10, REG_R11, REG_R12, REG_R13,    REG_R14,    REG_R15};
    for (size_t i = 0; i < REGISTER_COUNT; i++)
        stack->registers[i] = (uint64_t)context->gregs[order[i]];
#else
    memcpy(stack->registers, context->regs, sizeof(context->regs));
    stack->registers[STACK_POINTER_INDEX] = context->sp;
    stack->registers[STACK_POINTER_INDEX + 1] = context->pc;
#endif
    stack->address = stack->registers[STACK_POINTER_INDEX + 1];
}

static __attribute__((noinline)) void take(struct taken_stack *stack)
{
    static ucontext_t context;
    getcontext(&context);
    copy_registers(&context.uc_mcontext, stack);
    uint64_t pointer = stack->registers[STACK_POINTER_INDEX];
    stack->depth = (uint32_t)at_most((uintptr_t)__libc_stack_end - pointer, MAX_DUMP_BYTES);
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): it is a register */
    memcpy(stack->bytes, (const void *)pointer, stack->depth);
}

typedef void caller(struct taken_stack *stack, unsigned depth);
static caller parse, route, render, reply;

/* The locals make frames of several sizes, with contents that do not compress. */
#define CALLER(name, words)                                                                                            \
    static __attribute__((noinline)) void name(struct taken_stack *stack, unsigned depth)                              \
    {                                                                                                                  \
        static caller *const callees[] = {parse, route, render, reply};                                                \
        volatile long locals[words];                                                                                   \
        for (size_t i = 0; i < (words); i++)                                                                           \
            locals[i] = random();                                                                                      \
        if (depth)                                                                                                     \
            callees[*locals % 4](stack, depth - 1);                                                                    \
        else                                                                                                           \
            take(stack);                                                                                               \
        *locals = 0;                                                                                                   \
    }
CALLER(parse, 2)
CALLER(route, 6)
CALLER(render, 12)
CALLER(reply, 32)

void take_stacks(struct taken_stack stacks[STACK_COUNT])
{
    for (unsigned i = 0; i < STACK_COUNT; i++)
        parse(&stacks[i], 8 + i % 31);
}
