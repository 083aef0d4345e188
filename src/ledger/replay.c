/* The second pass, for lines that are keyed by user stacks. It takes the stacks that hotspot would show. */
#include "ledger/filter.h"
#include "ledger/ledger.h"

#include <errno.h>

static const char *const c_libraries[] = {"libc", "libc-*", "libpthread*", "ld-linux*", "ld-musl*", "[vdso]", NULL};
/* For programs that are linked statically. */
static const char *const system_calls[] = {
    "__*",   "syscall",  "send",   "sendto",   "sendmsg", "sendmmsg",   "sendfile", "write",       "writev",
    "read",  "readv",    "recv",   "recvfrom", "recvmsg", "recvmmsg",   "connect",  "accept",      "accept4",
    "close", "shutdown", "splice", "poll",     "select",  "epoll_wait", "ioctl",    "epoll_pwait", NULL,
};

/* What frame pointers lead to beyond these is garbage. */
static const char *const thread_starts[] = {"__libc_start_*", "start_thread", NULL};

struct known_stack {
    struct {
        offcpu_stack stack;
        text_id thread_name;
    } key;
    bool is_set;
    text_id text;
};

static unsigned replayed_kinds(const struct offcpu_ledger *ledger)
{
    unsigned kinds = 0;
    for (size_t i = 0; i < offcpu_survey_row_count(ledger->survey); i++) {
        const struct offcpu_row *row = offcpu_survey_row(ledger->survey, i);
        if (row->method != OFFCPU_DECLINED && ledger_replays(ledger, row->kind))
            kinds |= 1U << row->kind;
    }
    return kinds;
}

bool offcpu_ledger_needs_stacks(const struct offcpu_ledger *ledger)
{
    return replayed_kinds(ledger) != 0;
}

static offcpu_stack current_stack(void *context, size_t skipped_frames)
{
    struct offcpu_ledger *ledger = context;
    const struct replay *replay = &ledger->replay;
    const struct step *step = &replay->step;
    if (step->type == STEP_LOCK_BEGIN && sites_begin(&ledger->sites, step) == SITE_REJECTED)
        return SITE_REJECTED;
    if (!replay->unwinder.current_stack || !step->source->has_stack)
        return OFFCPU_EMPTY_STACK;
    return replay->unwinder.current_stack(replay->unwinder.context, skipped_frames);
}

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

static text_id describe(struct offcpu_ledger *ledger, offcpu_stack stack, text_id thread_name)
{
    const struct offcpu_unwinder *unwinder = &ledger->replay.unwinder;
    size_t count = 0;
    const struct offcpu_frame *frames = stack ? unwinder->frames(unwinder->context, stack, &count) : NULL;
    if (ledger->query.grouping == OFFCPU_BY_CALLER)
        return count ? texts_intern(&ledger->texts, caller_among(frames, count)) : NO_TEXT;

    texts_add_frame_of(&ledger->texts, thread_name);
    while (count--)
        texts_add_frame(&ledger->texts, frames[count].function);
    return texts_take(&ledger->texts);
}

static void on_charged(void *context, const struct charge *charge)
{
    struct offcpu_ledger *ledger = context;
    if ((charge->wait && charge->wait->entry_stack == SITE_REJECTED) ||
        !passes_place(&ledger->query, &ledger->roster, &charge->place))
        return;

    const struct member *member = roster_obtain(&ledger->roster, charge->place.tid);
    const struct known_stack wanted = {.key = {charge->label.stack, member ? member->name : NO_TEXT}};
    struct known_stack *known = table_obtain(&ledger->replay.texts_of_stacks, &wanted.key);
    if (!known) {
        ledger->out_of_memory = true;
        return;
    }
    if (!known->is_set)
        known->text = describe(ledger, known->key.stack, known->key.thread_name);
    known->is_set = true;
    ledger->replay.has_found_names |= known->text != NO_TEXT;

    const struct subtotal_key key = {
        .row = charge->label.leaf, .text = known->text, .is_known = known->text != NO_TEXT};
    subtotals_add_charge(&ledger->subtotals, &key, charge);
}

void offcpu_ledger_begin_replay(struct offcpu_ledger *ledger, const struct offcpu_unwinder *unwinder)
{
    struct replay *replay = &ledger->replay;
    *replay = (struct replay){.has_begun = true, .unwinder = unwinder ? *unwinder : (struct offcpu_unwinder){0}};
    table_init(&replay->texts_of_stacks, sizeof((struct known_stack){0}.key), sizeof(struct known_stack));
    attributor_init(&replay->attributor, ledger->survey, replayed_kinds(ledger),
                    &(struct attribution_observer){ledger, current_stack, on_charged, NULL});
}

int offcpu_ledger_replay(struct offcpu_ledger *ledger, const struct offcpu_record *record)
{
    return attributor_feed(&ledger->replay.attributor, record, &ledger->replay.step);
}

int offcpu_ledger_end_replay(struct offcpu_ledger *ledger)
{
    return attributor_finish(&ledger->replay.attributor) || ledger_ran_out_of_memory(ledger) ? -ENOMEM : 0;
}

void replay_deinit(struct replay *replay)
{
    if (!replay->has_begun)
        return;
    attributor_deinit(&replay->attributor);
    table_deinit(&replay->texts_of_stacks, NULL);
}
