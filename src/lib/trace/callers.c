#include "trace/callers.h"

#include "trace/glue.h"

/*
 * The program's innermost function wins. The address after a system call can belong to whatever was inlined next, so an
 * inlined function counts only where the program's code was inlined into glue.
 *
 * Failing that, the most telling glue stands in, but only glue that the program has called. A frame further out than
 * nameless code or an interpreter is what runs the program, such as its event loop.
 */
const char *caller_among(const struct offcpu_frame *frames, size_t count)
{
    const struct runtimes runtimes = runtimes_among(frames, count);
    const char *stand_in = "";
    enum code best = CODE_NAMELESS;
    bool is_past_program = false;
    const char *inlined = NULL;
    for (const struct offcpu_frame *frame = frames; frame < frames + count && !is_thread_start(frame); frame++) {
        /* The program's function was among the missing frames, and what is left only happens to be outermost. */
        if (is_cut_mark(frame))
            return "";
        enum code code = code_of(frame, runtimes);
        if (frame->is_inlined && !frame->is_kernel) {
            inlined = code == CODE_PROGRAM ? frame->function : inlined;
            continue;
        }
        if (code == CODE_PROGRAM)
            return frame->function;
        if (inlined)
            return inlined;
        /* A kernel function stands in only for a thread without user frames. */
        if (!frame->is_kernel && best == CODE_KERNEL) {
            best = CODE_NAMELESS;
            stand_in = "";
        }
        is_past_program |= code == CODE_NAMELESS || code == CODE_ENGINE;
        if (code > best && !is_past_program) {
            best = code;
            stand_in = frame->function;
        }
    }
    return stand_in;
}

const char *named_caller_among(const struct offcpu_frame *frames, size_t count)
{
    const char *caller = caller_among(frames, count);
    for (size_t i = 0; i < count; i++) {
        if (frames[i].function == caller && code_of(&frames[i], runtimes_among(frames, count)) >= CODE_LIBRARY)
            return caller;
    }
    return "";
}
