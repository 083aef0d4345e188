#include "record/ownframes.h"

#include "bpf/shared.h"
#include "decode/context.h"
#include "decode/frames.h"

static const char *const dispatchers[] = {"bpf_trace_run*",        "__bpf_trace_*",    "__traceiter_*",
                                          "trace_call_bpf",        "kprobe_perf_func", "kprobe_dispatcher",
                                          "kprobe_ftrace_handler", "opt_pre_handler",  NULL};
static const char *const programs[] = {"bpf_prog_*", NULL};

static bool is_in_own_program(const struct own_code *code, uint64_t address)
{
    if (address >= code->functions->text_start && address < code->functions->text_end)
        return false;
    ARRAY_FOR_EACH (const struct address_range, range, &code->programs) {
        if (address >= range->start && address < range->end)
            return true;
    }
    return false;
}

enum trait {
    IS_OWN = 1 << 0,
    IS_INTERRUPT = 1 << 1,
    IS_PROGRAM = 1 << 2,
};

static unsigned traits_of(const struct own_code *code, uint64_t address)
{
    const char *name = kernel_symbols_find(code->functions, address, NULL);
    /* Code outside the kernel's own has a name only if it is a module's. */
    bool is_own_program = is_in_own_program(code, address);
    return (is_own_program || is_one_of(name, dispatchers) ? IS_OWN : 0) |
           (is_interrupt_code(name) && !is_profiler_code(name) ? IS_INTERRUPT : 0) |
           (!is_own_program && (!*name || is_one_of(name, programs)) ? IS_PROGRAM : 0);
}

static unsigned traits_at(struct own_code *code, const uint64_t *frames, size_t depth)
{
    uint64_t address = frames[depth] - (depth > 0);
    struct known_frame *known = &code->known[address * GOLDEN_RATIO >> (64 - KNOWN_FRAME_BITS)];
    if (known->address != address)
        *known = (struct known_frame){address, traits_of(code, address)};
    return known->traits;
}

/*
 * The frames that the one at `depth` has called reach up to the stack's end, or to an interrupt. Returns the depth of
 * the innermost, or -1 if someone else's program is among them.
 */
static long depth_of_callees(struct own_code *code, const uint64_t *frames, size_t depth)
{
    for (; depth; depth--) {
        unsigned traits = traits_at(code, frames, depth - 1);
        if (traits & IS_INTERRUPT)
            break;
        if (traits & IS_PROGRAM)
            return -1;
    }
    return (long)depth;
}

void fold_own_frames(struct own_code *code, struct sample_stack *stack, struct frame_room *room)
{
    if (!code->functions->profiler_frame || !stack->kernel_frame_count)
        return;
    size_t count = 0;
    for (size_t i = 0; i < stack->kernel_frame_count && count < MAX_KERNEL_FRAMES; i++) {
        uint64_t address = stack->kernel_frames[i];
        bool is_own = traits_at(code, stack->kernel_frames, i) & IS_OWN;
        long depth = is_own ? depth_of_callees(code, room->frames, count) : -1;
        count = depth < 0 ? count : (size_t)depth;
        room->frames[count++] = depth < 0 ? address : code->functions->profiler_frame;
    }
    stack->kernel_frames = room->frames;
    stack->kernel_frame_count = count;
    if (*room->frames == code->functions->profiler_frame)
        stack->address = *room->frames;
}

void drop_own_frames(struct own_code *code, struct sample_stack *stack, struct frame_room *room)
{
    fold_own_frames(code, stack, room);
    if (stack->kernel_frame_count > 1 && *stack->kernel_frames == code->functions->profiler_frame) {
        stack->kernel_frames++;
        stack->kernel_frame_count--;
    }
    if (stack->kernel_frame_count)
        stack->address = *stack->kernel_frames;
}
