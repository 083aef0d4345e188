#include "trace/stacknames.h"

#include "decode/frames.h"
#include "decode/sleepcode.h"
#include "trace/callers.h"
#include "trace/locksites.h"
#include "trace/stackline.h"

/* The user frames in which a mutex's function is looked for */
#define MAX_INNERMOST 8

struct known_stack {
    struct stack_key {
        uint64_t stack;
        uint64_t thread_name;
    } key;
    const char *caller;
    const char *program_caller;
    const char *frames;
    struct stack_diagnosis diagnosis;
    uint32_t node;
    bool is_set;
};

/* Only of waits, of incidents and of the slowest. Most stacks are of running, and need no such texts. */
struct spelled_stack {
    uint64_t stack;
    bool is_set;
    struct site site; /* its `path` once that is asked for */
};

struct culprit_stack {
    uint64_t stack;
    const char *functions;
    const char *caller;
};

struct known_inside {
    const char *text;
    offcpu_stack id;
};

void stack_names_deinit(struct stack_names *names)
{
    stack_faults_deinit(&names->faults);
    table_deinit(&names->known);
    table_deinit(&names->spelled);
    table_deinit(&names->of_culprits);
    table_deinit(&names->inside_ids);
    array_deinit(&names->insides);
}

static const char *take_outermost_first(struct texts *texts, const struct offcpu_frame *frames, size_t count)
{
    while (count--)
        texts_add_frame(texts, frames[count].function, false);
    return texts_take(texts);
}

static uint32_t add_to_tree(struct call_tree *tree, const struct offcpu_frame *frames, size_t count)
{
    uint32_t node = CALL_TREE_ROOT;
    while (tree && count--) {
        texts_add_frame(&tree->texts, frames[count].function, false);
        node = call_tree_add_built(tree, node, frames[count].is_kernel);
    }
    return node;
}

/* For the recordings whose waits do not say it themselves. A futex can be waited for in a page fault, so inner frames
 * win. */
static void describe_sleep(struct site *site, const struct offcpu_frame *frames, size_t count)
{
    size_t i = 0;
    for (; i < count && frames[i].is_kernel; i++)
        site->call = site->call ? site->call : call_of_kernel_function(frames[i].function);
    for (size_t last = i + MAX_INNERMOST; site->call == CALL_FUTEX && i < count && i < last; i++)
        site->is_in_mutex |= futex_use_of(frames[i].function) == FUTEX_USE_MUTEX;
}

static const struct offcpu_frame *frames_of(const struct stack_names *names, offcpu_stack stack, size_t *count)
{
    *count = 0;
    return stack ? names->unwinder.frames(names->unwinder.context, stack, count) : NULL;
}

static void describe(const struct stack_names *names, struct known_stack *known, offcpu_stack stack,
                     const char *thread_name)
{
    const struct span_request *request = names->request;
    size_t count;
    const struct offcpu_frame *frames = frames_of(names, stack, &count);
    if (request->wants_callers && count)
        known->caller = texts_intern(names->texts, caller_among(frames, count), 0);
    if (request->wants_lock_sites) {
        size_t first = 0;
        while (first < count && frames[first].is_kernel)
            first++;
        known->program_caller =
            first < count ? texts_intern(names->texts, caller_among(frames + first, count - first), 0) : NULL;
    }
    if (request->wants_frames) {
        texts_add_frame(names->texts, thread_name, true);
        known->frames = take_outermost_first(names->texts, frames, count);
    }
    known->node = add_to_tree(request->call_tree, frames, count);
    known->diagnosis =
        count ? diagnose_stack(frames, count, names->texts) : (struct stack_diagnosis){FAULT_ONLY_GLUE, NULL};
    known->is_set = true;
}

/* These two return NULL when out of memory. */

static const struct known_stack *obtain(struct stack_names *names, offcpu_stack stack, const char *thread_name)
{
    struct known_stack *known =
        TABLE_OBTAIN(&names->known, struct known_stack, &(struct stack_key){stack, (uintptr_t)thread_name});
    names->out_of_memory |= !known;
    if (known && !known->is_set)
        describe(names, known, stack, thread_name);
    return known;
}

static struct site *spell(struct stack_names *names, offcpu_stack stack)
{
    struct spelled_stack *spelled = TABLE_OBTAIN(&names->spelled, struct spelled_stack, &(uint64_t){stack});
    names->out_of_memory |= !spelled;
    if (!spelled || spelled->is_set)
        return spelled ? &spelled->site : NULL;
    size_t count;
    const struct offcpu_frame *frames = frames_of(names, stack, &count);
    struct site *site = &spelled->site;
    site->innermost = stack_line_of(names->texts, frames, count);
    site->named_caller = texts_intern(names->texts, named_caller_among(frames, count), 0);
    describe_sleep(site, frames, count);
    site->functions = take_outermost_first(names->texts, frames, count);
    spelled->is_set = true;
    return site;
}

static struct site site_of(struct stack_names *names, const struct known_stack *known, bool needs_functions)
{
    const struct site *spelled = known && needs_functions && names->request->wants_wait_stacks
                                     ? spell(names, (offcpu_stack)known->key.stack)
                                     : NULL;
    struct site site = spelled ? *spelled : (struct site){0};
    if (known) {
        site.caller = known->caller;
        site.program_caller = known->program_caller;
        site.frames = known->frames;
        site.node = known->node;
    }
    site.path = NULL;
    return site;
}

struct site stack_names_of(struct stack_names *names, offcpu_stack stack, const char *thread_name)
{
    return site_of(names, obtain(names, stack, thread_name), true);
}

struct site stack_names_site(struct stack_names *names, const struct span *span)
{
    const struct known_stack *known =
        obtain(names, span->stack, names->request->wants_frames ? span->thread->name : NULL);
    if (!known)
        return (struct site){0};
    names->out_of_memory |= !stack_faults_add(&names->faults, span->thread, known->diagnosis);
    struct site site = site_of(names, known, activity_is_wait(span->activity));
    if (span->wait && span->wait->is_counted)
        site.caller = span->site ? span->site->caller : NULL;
    site.kernel_frames = span->site ? span->site->kernel_frames : NULL;
    site.lock_symbol = span->site ? span->site->lock_symbol : NULL;
    site.inside = span->inside ? ((const char **)names->insides.items)[span->inside - 1] : NULL;
    return site;
}

void stack_names_add_culprit(struct stack_names *names, offcpu_stack stack, struct site *site)
{
    struct culprit_stack *known = TABLE_OBTAIN(&names->of_culprits, struct culprit_stack, &(uint64_t){stack});
    names->out_of_memory |= !known;
    if (!known)
        return;
    if (!known->functions) {
        size_t count;
        const struct offcpu_frame *frames = frames_of(names, stack, &count);
        known->caller = texts_intern(names->texts, named_caller_among(frames, count), 0);
        known->functions = take_outermost_first(names->texts, frames, count);
        add_to_tree(names->request->call_tree, frames, count);
    }
    site->culprit_functions = known->functions;
    site->culprit_caller = known->caller;
}

struct site stack_names_of_part(struct stack_names *names, const struct span *span)
{
    struct site site = stack_names_of(names, span->stack, NULL);
    struct site *spelled = span->stack ? spell(names, span->stack) : NULL;
    if (spelled && !spelled->path) {
        size_t count;
        const struct offcpu_frame *frames = frames_of(names, span->stack, &count);
        spelled->path = stack_path_of(names->texts, frames, count);
    }
    site.path = spelled ? spelled->path : NULL;
    if (span->blame.stack)
        stack_names_add_culprit(names, span->blame.stack, &site);
    return site;
}

offcpu_stack stack_names_inside(struct stack_names *names, const struct offcpu_record *record, size_t frame_count)
{
    while (frame_count--)
        texts_add_frame(names->texts, frame_name(record, frame_count), false);
    const char *text = texts_take(names->texts);
    struct known_inside *known =
        text ? TABLE_OBTAIN(&names->inside_ids, struct known_inside, &(uint64_t){(uintptr_t)text}) : NULL;
    const char **slot = known && !known->id ? array_append(&names->insides, sizeof(*slot)) : NULL;
    if (slot) {
        *slot = text;
        known->id = (offcpu_stack)names->insides.count;
    }
    names->out_of_memory |= text && (!known || !known->id);
    return known ? known->id : OFFCPU_EMPTY_STACK;
}
