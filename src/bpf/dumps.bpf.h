/* Sends a sample with as much of the current thread's stack as is in use. */
#pragma once

#include "bpf/state.bpf.h"

/* A loader that was run as a program moves the stack pointer up, past its own arguments. */
#define START_MARGIN 128

/*
 * Beyond a main thread's frames lie only the arguments and the environment. glibc and musl put any other thread's stack
 * just below its thread pointer.
 */
static __always_inline __u32 stack_depth(struct task_struct *task)
{
    const struct mm_struct *memory = task->mm;
    __u64 pointer = memory ? user_stack_pointer(task) : 0;
    if (!pointer)
        return 0;
    __u64 main_top = memory->start_stack + START_MARGIN;
    __u64 thread_top = thread_pointer(task, pointer);
    /* Those stacks are mapped high. Go keeps its thread pointers in its heap, low, and among the goroutines' stacks. */
    if (thread_top < main_top / 8)
        thread_top = main_top;
    /* For a top that lies below, the difference is huge. */
    return smaller(smaller(main_top - pointer, thread_top - pointer), UNKNOWN_DEPTH);
}

union dump_word {
    struct dump_note note;
    __u64 word;
};

/* Global, so that the verifier checks it once. Such a function can return only a number. */
__noinline __u64 plan_current_dump(void)
{
    struct cpu_state *cpu = this_cpu();
    return cpu ? (union dump_word){plan_dump(&cpu->ring_use, stack_depth(bpf_get_current_task_btf()),
                                             settings.stack_size)}
                     .word
               : 0;
}

/* `note` starts a payload of `size` bytes. Returns false if the ring is full, or missing. */
static __always_inline bool send_with_stack(void *context, struct dump_note *note, __u64 size, __u32 tick_shift)
{
    union dump_word plan = {.word = plan_current_dump()};
    plan.note.tick_shift = tick_shift;
    *(__u64 *)note = plan.word;
    __u32 event = bpf_get_smp_processor_id() * DUMP_CLASS_COUNT + plan.note.size_class;
    return !bpf_perf_event_output(context, &rings, event, note, size);
}
