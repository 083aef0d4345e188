#include "trace/stacknames.h"

#include "trace/callers.h"

struct known_stack {
    struct stack_key {
        uint64_t stack;
        uint64_t thread_name;
    } key;
    bool is_set;
    const char *caller;
    const char *frames;
};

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
