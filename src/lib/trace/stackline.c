#include "trace/stackline.h"

#include "base/cursor.h"
#include "decode/context.h"
#include "decode/frames.h"
#include "trace/glue.h"
#include "trace/locksites.h"

#include <stdio.h>

#define MAX_FUNCTIONS 8

/* The frames of user space, up to the code that starts a thread. */
struct user_stack {
    const struct offcpu_frame *first;
    const struct offcpu_frame *end;
    struct runtimes runtimes;
    bool has_shared_libc;
    bool has_program;
};

/* Every wait passes through these. */
static bool is_scheduler_code(const char *name)
{
    static const char *const names[] = {"schedule*",
                                        "__schedule*",
                                        "io_schedule*",
                                        "preempt_schedule*",
                                        "finish_task_switch",
                                        "context_switch",
                                        "irqentry_exit*",
                                        "exit_to_user_mode*",
                                        "__cond_resched",
                                        "dynamic_irqentry*",
                                        "raw_irqentry*",
                                        "syscall_exit*",
                                        "do_syscall_64",
                                        "entry_SYSCALL*",
                                        "el0_svc*",
                                        "el0t_64_sync*",
                                        NULL};
    return is_one_of(name, names);
}

/* is_thread_start() names the function below these, which a stripped C library does not. */
static bool is_clone(const struct offcpu_frame *frame)
{
    static const char *const names[] = {"clone",        "clone3",       "__clone*",       "__GI___clone*",
                                        "thread_start", "runtime.main", "runtime.goexit", NULL};
    return is_one_of(frame->function, names);
}

/* Beside a shared C library, a function of another binary is the program's, however many underscores it has. */
static enum code code_in(const struct user_stack *stack, const struct offcpu_frame *frame)
{
    bool is_own = stack->has_shared_libc && !is_in_c_library(frame) && !frame->is_inlined &&
                  strncmp(frame->function, "__", 2) == 0;
    if (!is_own)
        return code_of(frame, stack->runtimes);
    struct offcpu_frame renamed = *frame;
    renamed.function += strspn(frame->function, "_");
    return code_of(&renamed, stack->runtimes);
}

static struct user_stack user_stack_of(const struct offcpu_frame *frames, size_t count)
{
    const struct offcpu_frame *end = frames + count;
    struct user_stack stack = {.first = frames, .runtimes = runtimes_among(frames, count)};
    while (stack.first < end && stack.first->is_kernel)
        stack.first++;
    for (const struct offcpu_frame *frame = stack.first; frame < end; frame++)
        stack.has_shared_libc |= is_in_c_library(frame);
    for (stack.end = stack.first; stack.end < end && !is_thread_start(stack.end) && !is_cut_mark(stack.end);)
        stack.end++;
    while (stack.end > stack.first && is_clone(stack.end - 1))
        stack.end--;
    for (const struct offcpu_frame *frame = stack.first; frame < stack.end; frame++)
        stack.has_program |= code_in(&stack, frame) == CODE_PROGRAM;
    return stack;
}

/* Where no function of the program has a name, those of its runtime are all that there is to show. */
static bool is_plumbing(const struct user_stack *stack, const struct offcpu_frame *frame)
{
    enum code code = code_in(stack, frame);
    return code == CODE_STUB || code == CODE_SILENT ||
           (stack->has_program && (code == CODE_LIBRARY || code == CODE_ENGINE));
}

/* "__GI___libc_write" is write, and "__memmove_avx_unaligned_erms" is memmove. */
static struct text plain_name(const char *function)
{
    static const char *const prefixes[] = {"GI_", "libc_", "IO_new_", "IO_", "new_"};
    static const char *const suffixes[] = {"@", "_nocancel", "_avx", "_evex", "_sse", "_erms"};
    struct text name = text_of(function);
    if (*function == '_' && !strstr(function, "::")) {
        for (size_t i = 0; i < sizeof(prefixes) / sizeof(*prefixes); i++) {
            name.at += strspn(name.at, "_");
            text_skip(&name, prefixes[i]);
        }
    }
    for (size_t i = 0; i < sizeof(suffixes) / sizeof(*suffixes); i++) {
        const char *suffix = *function == '_' || !i ? text_find(name, suffixes[i]) : NULL;
        name.end = suffix ? suffix : name.end;
    }
    return name;
}

/* No program calls these. They seem to be called where frame pointers or a tail call skip the function that was. */
static bool is_internal(const char *plain)
{
    static const char *const names[] = {"futex_*",
                                        "lll_*",
                                        "syscall_c*",
                                        "internal_*",
                                        "int_*",
                                        "gthread_*",
                                        "pthread_clockjoin_ex",
                                        "pthread_cond_wait_common",
                                        "pthread_mutex_lock_full",
                                        "sem_wait_slow*",
                                        "do_futex_wait",
                                        "clone_internal",
                                        NULL};
    return is_one_of(plain, names);
}

/* The outermost of the plumbing above the program's innermost function; or an empty text. */
static struct text call_of(const struct user_stack *stack)
{
    struct text call = text_of("");
    for (const struct offcpu_frame *frame = stack->first; frame < stack->end && is_plumbing(stack, frame); frame++) {
        const struct text name = plain_name(frame->function);
        if (text_length(name) && code_in(stack, frame) != CODE_ENGINE && !is_internal(name.at))
            call = name;
    }
    return call;
}

static bool is_own_function(const struct user_stack *stack, const struct offcpu_frame *frame)
{
    return *frame->function && !is_plumbing(stack, frame);
}

static bool add_call(struct texts *texts, struct text call)
{
    char name[256];
    snprintf(name, sizeof(name), "%.*s", (int)text_length(call), call.at);
    if (*name)
        texts_add_frame(texts, name, false);
    return *name;
}

const char *stack_path_of(struct texts *texts, const struct offcpu_frame *frames, size_t count)
{
    if (!count)
        return NULL;
    const struct user_stack stack = user_stack_of(frames, count);
    for (const struct offcpu_frame *frame = stack.end; frame > stack.first; frame--) {
        if (is_own_function(&stack, frame - 1))
            texts_add_frame(texts, frame[-1].function, false);
    }
    add_call(texts, call_of(&stack));
    return texts_take(texts);
}

const char *stack_line_of(struct texts *texts, const struct offcpu_frame *frames, size_t count)
{
    if (!count)
        return NULL;
    const struct user_stack stack = user_stack_of(frames, count);
    const struct text call = call_of(&stack);
    bool has_user_functions = text_length(call);
    for (const struct offcpu_frame *frame = stack.first; frame < stack.end; frame++)
        has_user_functions |= is_own_function(&stack, frame);

    size_t taken = 0;
    for (; frames < stack.first && taken < (has_user_functions ? 1 : MAX_FUNCTIONS); frames++) {
        const char *name = frames->function;
        if (*name && !is_interrupt_code(name) && !is_scheduler_code(name) && !is_locking_code(name)) {
            texts_add_frame(texts, name, false);
            taken++;
        }
    }
    taken += add_call(texts, call);
    for (const struct offcpu_frame *frame = stack.first; frame < stack.end && taken < MAX_FUNCTIONS; frame++) {
        if (is_own_function(&stack, frame)) {
            texts_add_frame(texts, frame->function, false);
            taken++;
        }
    }
    return texts_take(texts);
}
