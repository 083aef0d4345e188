#include "trace/stacknames.h"

#include "decode/context.h"
#include "decode/frames.h"

static const char *const c_libraries[] = {"libc", "libc-*", "libpthread*", "ld-linux*", "ld-musl*", "[vdso]", NULL};
/* For programs that are linked statically. */
static const char *const system_calls[] = {
    "__*",   "syscall",  "send",   "sendto",   "sendmsg", "sendmmsg",   "sendfile", "write",       "writev",
    "read",  "readv",    "recv",   "recvfrom", "recvmsg", "recvmmsg",   "connect",  "accept",      "accept4",
    "close", "shutdown", "splice", "poll",     "select",  "epoll_wait", "ioctl",    "epoll_pwait", NULL,
};

/* A stack ends at these. Frame pointers lead to garbage beyond them. */
static const char *const thread_starts[] = {"__libc_start_*", "start_thread", NULL};

struct known_stack {
    struct stack_key {
        uint64_t stack;
        uint64_t thread_name;
    } key;
    bool is_set;
    const char *caller;
    const char *frames;
};

/*
 * The program's own function says most, then any other in user space, then what the kernel was doing. The address
 * after a system call can belong to whatever was inlined next.
 */
static const char *caller_among(const struct offcpu_frame *frames, size_t count)
{
    const char *in_library = NULL;
    const char *in_kernel = NULL;
    for (const struct offcpu_frame *frame = frames;
         frame < frames + count && !is_one_of(frame->function, thread_starts); frame++) {
        if (frame->is_kernel) {
            if (!in_kernel && !is_interrupt_code(frame->function))
                in_kernel = frame->function;
        } else if (*frame->function && !frame->is_inlined) {
            if (!is_one_of(frame->binary, c_libraries) && !is_one_of(frame->function, system_calls))
                return frame->function;
            in_library = in_library ? in_library : frame->function;
        }
    }
    if (in_library)
        return in_library;
    return in_kernel ? in_kernel : "";
}

static void describe(const struct stack_names *names, const struct span *span, struct known_stack *known)
{
    size_t count = 0;
    const struct offcpu_frame *frames =
        span->stack ? names->unwinder.frames(names->unwinder.context, span->stack, &count) : NULL;
    known->is_set = true;
    if (names->request->wants_callers && count)
        known->caller = texts_intern(names->texts, caller_among(frames, count), 0);
    if (!names->request->wants_frames)
        return;
    texts_add_frame(names->texts, span->thread->name, true);
    while (count--)
        texts_add_frame(names->texts, frames[count].function, false);
    known->frames = texts_take(names->texts);
}

struct site stack_names_site(struct stack_names *names, const struct span *span)
{
    struct site site = span->site ? *span->site : (struct site){0};
    struct known_stack *known = TABLE_OBTAIN(&names->known, struct known_stack,
                                             &(struct stack_key){span->stack, (uintptr_t)span->thread->name});
    names->out_of_memory |= !known;
    if (!known)
        return site;
    if (!known->is_set)
        describe(names, span, known);
    site.caller = known->caller;
    site.frames = known->frames;
    return site;
}
