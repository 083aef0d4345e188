#include "top/interval.h"

#include "api/ledger.h"
#include "bpf/locks.h"
#include "decode/frames.h"

#include <stdlib.h>

#define SLOWEST_PER_KIND 3
#define CLOCK_EVENT 0

struct known_stack {
    uint64_t hash;
    offcpu_stack id;
};

struct frame_range {
    size_t first;
    size_t count;
};

struct live_interval {
    struct offcpu_ledger *ledger;
    struct offcpu_survey *survey;
    struct offcpu_symbols symbols;
    uint64_t start;
    bool is_replaying;
    bool out_of_memory;

    /* The stack of the sample that is being fed */
    const struct offcpu_record *record;
    struct user_frames user_frames;

    struct table stack_ids;
    struct array stacks; /* of struct frame_range, by id minus 1 */
    struct array frames;
    struct texts names; /* of the program's functions and binaries */
};

static const char *keep_name(struct live_interval *interval, const char *name)
{
    texts_add_printable(&interval->names, name);
    const char *kept = texts_take(&interval->names);
    return kept ? kept : "";
}

static bool add_frames(struct live_interval *interval, size_t skipped_frames)
{
    const struct offcpu_record *record = interval->record;
    size_t kernel_count = saturating_difference(record->kernel_frame_count, skipped_frames);
    const struct frame_range range = {interval->frames.count, kernel_count + interval->user_frames.count};
    struct offcpu_frame *frame = array_extend(&interval->frames, range.count, sizeof(*frame));
    struct frame_range *slot = frame ? array_append(&interval->stacks, sizeof(*slot)) : NULL;
    if (!slot)
        return false;
    *slot = range;
    for (size_t depth = skipped_frames; depth < record->kernel_frame_count; depth++)
        *frame++ = (struct offcpu_frame){frame_name(record, depth), "", true, false};
    for (size_t i = 0; i < interval->user_frames.count; i++) {
        const struct offcpu_frame *user = &interval->user_frames.items[i];
        *frame++ =
            (struct offcpu_frame){keep_name(interval, user->function), keep_name(interval, user->binary), false, false};
    }
    return true;
}

static offcpu_stack current_stack(void *context, size_t skipped_frames)
{
    struct live_interval *interval = context;
    uint64_t hash = 0;
    for (size_t depth = skipped_frames; depth < interval->record->kernel_frame_count; depth++)
        hash = mix(hash, interval->record->kernel_frames[depth]);
    for (size_t i = 0; i < interval->user_frames.count; i++)
        hash = mix(hash, (uintptr_t)keep_name(interval, interval->user_frames.items[i].function));
    struct known_stack *known = hash ? TABLE_OBTAIN(&interval->stack_ids, struct known_stack, &hash) : NULL;
    if (known && !known->id && add_frames(interval, skipped_frames))
        known->id = (offcpu_stack)interval->stacks.count;
    interval->out_of_memory |= hash && (!known || !known->id);
    return known ? known->id : OFFCPU_EMPTY_STACK;
}

static const struct offcpu_frame *frames_of(void *context, offcpu_stack stack, size_t *count)
{
    const struct live_interval *interval = context;
    const struct frame_range *range = array_at(&interval->stacks, stack - 1, sizeof(*range));
    *count = range->count;
    return array_at(&interval->frames, range->first, sizeof(struct offcpu_frame));
}

static struct offcpu_survey *new_survey(const struct interval_options *options, struct offcpu_ledger *ledger)
{
    struct own_description descriptions[OWN_EVENT_COUNT];
    struct offcpu_event events[MAX_FILE_EVENTS] = {[CLOCK_EVENT] = {.period = options->frequency,
                                                                    .uses_frequency = true,
                                                                    .samples_have_period = true,
                                                                    .samples_have_stack = true,
                                                                    .is_clock = true,
                                                                    .counts_cycles = options->counts_cycles}};
    size_t own_count = own_event_count(options->has_locks);
    for (enum own_event event = 0; event < own_count; event++) {
        own_describe(event, &descriptions[event]);
        events[1 + event] = descriptions[event].event;
    }
    return offcpu_survey_new(&(struct offcpu_recording){events, 1 + own_count, BYTE_ORDER == BIG_ENDIAN,
                                                        .listener = offcpu_ledger_listener(ledger)});
}

struct live_interval *interval_new(const struct interval_options *options, uint64_t start)
{
    struct live_interval *interval = calloc(1, sizeof(*interval));
    if (!interval)
        return NULL;
    interval->start = start;
    interval->symbols = (struct offcpu_symbols){(void *)options->functions, kernel_symbols_name};
    interval->ledger = offcpu_ledger_new(&(struct offcpu_query){.kinds = ALL_KINDS, .slowest = SLOWEST_PER_KIND});
    if (interval->ledger) {
        offcpu_ledger_ask_for_waits(
            interval->ledger, &(struct offcpu_wait_query){sizeof(struct offcpu_wait_query), .wants_stacks = true});
        interval->survey = new_survey(options, interval->ledger);
    }
    if (!interval->survey) {
        interval_free(interval);
        return NULL;
    }
    ledger_cut(interval->ledger, start, 0);
    ledger_take_structs(interval->ledger);
    return interval;
}

void interval_free(struct live_interval *interval)
{
    if (!interval)
        return;
    offcpu_ledger_free(interval->ledger);
    offcpu_survey_free(interval->survey);
    table_deinit(&interval->stack_ids);
    array_deinit(&interval->stacks);
    array_deinit(&interval->frames);
    texts_deinit(&interval->names);
    free(interval);
}

void interval_set_end(struct live_interval *interval, uint64_t end)
{
    ledger_cut(interval->ledger, interval->start, end);
}

void interval_add_record(struct live_interval *interval, const struct offcpu_record *record)
{
    interval->record = record;
    interval->out_of_memory |= offcpu_survey_feed(interval->survey, record) != 0;
    /* The status has told what the second pass has to know. */
    if (!interval->is_replaying)
        offcpu_ledger_begin_replay(interval->ledger, &(struct offcpu_unwinder){interval, current_stack, frames_of});
    interval->is_replaying = true;
    interval->out_of_memory |= offcpu_ledger_replay(interval->ledger, record) != 0;
    interval->record = NULL;
    interval->user_frames = (struct user_frames){0};
}

static struct offcpu_record sample_record(const struct live_interval *interval, const struct offcpu_place *place,
                                          uint64_t period, const struct sample_stack *stack)
{
    return (struct offcpu_record){OFFCPU_SAMPLE,
                                  *place,
                                  CLOCK_EVENT,
                                  period,
                                  .kernel_frames = stack->kernel_frames,
                                  .kernel_frame_count = stack->kernel_frame_count,
                                  .symbols = &interval->symbols};
}

void interval_add_sample(struct live_interval *interval, const struct own_sample *sample, const char *cgroup,
                         struct user_frames frames)
{
    struct offcpu_record record = sample_record(interval, &sample->place, sample->period, &sample->stack);
    record.event = 1 + sample->event;
    record.payload = &sample->record;
    record.payload_size = sizeof(sample->record);
    record.cgroup = cgroup;
    interval->user_frames = frames;
    interval_add_record(interval, &record);
}

void interval_add_tick(struct live_interval *interval, const struct offcpu_place *place, uint64_t period,
                       const struct sample_stack *stack, struct user_frames frames)
{
    const struct offcpu_record record = sample_record(interval, place, period, stack);
    interval->user_frames = frames;
    interval_add_record(interval, &record);
}

const struct summary *interval_summarize(struct live_interval *interval)
{
    bool has_failed = offcpu_survey_finish(interval->survey, 0) || offcpu_ledger_end_replay(interval->ledger) ||
                      interval->out_of_memory || interval->names.out_of_memory;
    return has_failed || !offcpu_ledger_close(interval->ledger) ? NULL : ledger_summary(interval->ledger);
}
