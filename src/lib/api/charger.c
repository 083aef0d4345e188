/* Hands the second pass's spans and the recording's own samples to the timeline. */
#include "api/survey.h"
#include "base/hot.h"
#include "base/saturate.h"
#include "decode/recordevents.h"
#include "hotspot/timeline.h"
#include "trace/secondpass.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#define MATERIAL_WAIT_SHARE 0.01

struct offcpu_charger {
    struct offcpu_charge_options options;
    struct offcpu_host host;
    struct offcpu_host_extension extension; /* zeroed without one */
    struct second_pass second_pass;
    struct timeline timeline;
    struct messages messages;

    bool adds_off_cpu_time;
    bool adds_waits;   /* ours, or stacks for the scheduler's */
    bool names_stalls; /* in the scheduler's real waits */
    uint64_t shortest_spike_ns[STALL_CLASS_COUNT];
    uint64_t lag_ns; /* no record changes the output that is this much older */
};

static offcpu_stack current_stack(void *context, size_t skipped_frames)
{
    const struct offcpu_charger *charger = context;
    return charger->host.current_stack(charger->host.context, skipped_frames);
}

static offcpu_stack current_inside(void *context, size_t frame_count)
{
    const struct offcpu_charger *charger = context;
    return charger->extension.current_inside(charger->host.context, frame_count);
}

static bool hides(const struct offcpu_charger *charger, const struct event_info *info)
{
    return charger->extension.size && info && (charger->adds_waits || !info->stands_in_for_waits) &&
           catalog_is_internal(&charger->second_pass.first->catalog, info);
}

static bool folds(const struct offcpu_charger *charger, const struct event *event)
{
    return charger->options.fold_ns && event->info && !hides(charger, event->info) && event->info->is_foldable &&
           event->is_charged;
}

static void count_sample(struct offcpu_charger *charger, const struct event *event, offcpu_stack stack)
{
    const struct offcpu_sample sample = {
        .place = event->place,
        .stack = stack,
        .column = OFFCPU_COLUMN_EVENT,
        .event = (size_t)(event->info - charger->second_pass.first->catalog.infos),
        .cost = event->cost,
    };
    timeline_count(&charger->timeline, &sample, event->ordinal);
}

FOR_EACH_RECORD static void on_span(void *context, const struct span *span)
{
    struct offcpu_charger *charger = context;
    bool is_extended = charger->extension.size;
    if (span->feeds & FEEDS_SLOW_REQUESTS)
        timeline_mark_slow_request(&charger->timeline, span);
    if (is_extended && !charger->second_pass.inquiry.feeds && span->feeds & FEEDS_SLOWEST &&
        span->net_ns > charger->shortest_spike_ns[span_stall_class(span)])
        timeline_mark_spike(&charger->timeline, span);
    if (!(span->feeds & FEEDS_STACKS))
        return;
    struct span shown = *span;
    shown.delays_thread &= !charger->options.columns_only;
    shown.activity = is_extended ? span->activity : ACTIVITY_RUNNING;
    timeline_charge(&charger->timeline, &shown);
}

FOR_EACH_RECORD static void on_closed(void *context, const struct event *entry, offcpu_stack stack)
{
    if (folds(context, entry) && entry->awaits_exit)
        count_sample(context, entry, stack);
}

static bool adds_off_cpu_time(const struct offcpu_survey *survey, unsigned kinds)
{
    for (size_t i = 0; i < offcpu_survey_row_count(survey); i++) {
        const struct offcpu_row *row = offcpu_survey_row(survey, i);
        if (kinds & 1U << row->kind && row->off_cpu_ns)
            return true;
    }
    return false;
}

struct offcpu_charger *offcpu_charger_new(struct offcpu_survey *survey, const struct offcpu_charge_options *options,
                                          const struct offcpu_host *host)
{
    struct offcpu_charger *charger = malloc(sizeof(*charger));
    if (!charger)
        return NULL;
    *charger = (struct offcpu_charger){.options = *options, .host = *host};
    if (charger->options.fold_ns > OFFCPU_MAX_FOLD_NS)
        charger->options.fold_ns = OFFCPU_MAX_FOLD_NS;
    if (second_pass_init(&charger->second_pass, &survey->pass, options->kinds,
                         &(struct second_pass_observer){charger, current_stack, on_span, on_closed, NULL, NULL})) {
        second_pass_deinit(&charger->second_pass);
        free(charger);
        return NULL;
    }
    charger->adds_off_cpu_time = !options->columns_only && adds_off_cpu_time(survey, options->kinds);
    charger->second_pass.wants_waits = !options->columns_only && survey->pass.contents.lacks_switches;
    charger->adds_waits =
        charger->adds_off_cpu_time || (!options->columns_only && survey->pass.catalog.has_wait_stand_ins);
    charger->lag_ns = saturating_sum(second_pass_lag_ns(&charger->second_pass), charger->options.fold_ns);
    timeline_init(&charger->timeline, &(struct timeline_options){
                                          .host = &charger->host,
                                          .fold_ns = charger->options.fold_ns,
                                          .adds_waits = charger->adds_waits,
                                          .has_switch_records = survey->pass.threads.has_switch_records,
                                          .has_wait_stand_ins = survey->pass.catalog.has_wait_stand_ins,
                                      });
    return charger;
}

void offcpu_charger_extend(struct offcpu_charger *charger, const struct offcpu_host_extension *extension)
{
    const struct first_pass *first = charger->second_pass.first;
    charger->extension = (struct offcpu_host_extension){
        sizeof(*extension), extension->current_inside, extension->send_sample,
        extension->size > offsetof(struct offcpu_host_extension, shows_blame) && extension->shows_blame};
    charger->second_pass.observer.current_inside = current_inside;
    charger->names_stalls =
        !charger->options.columns_only && first->catalog.has_wait_reasons && first->threads.has_switch_records;
    charger->second_pass.wants_waits |= charger->names_stalls;
    charger->adds_waits |= charger->names_stalls;
    charger->timeline.threads.options.adds_waits = charger->adds_waits;
    charger->timeline.threads.options.shows_blame =
        charger->extension.shows_blame && first_pass_coverage(first).has_blocked;
    if (charger->timeline.threads.options.shows_blame && charger->second_pass.wants_waits &&
        first->suspects.has_requests)
        charger->second_pass.inquiry.feeds = FEEDS_SLOW_REQUESTS;
    charger->timeline.threads.options.extension = &charger->extension;
    uint64_t recording_ns = saturating_difference(first->threads.end, first->threads.start);
    charger->timeline.threads.padding.needed_count = padding_needed_count(recording_ns);
    for (size_t i = 0; i < STALL_CLASS_COUNT; i++)
        charger->shortest_spike_ns[i] = spikes_threshold_ns(&first->spikes, i, recording_ns);
}

bool offcpu_charger_hides_event(const struct offcpu_charger *charger, size_t event)
{
    const struct catalog *catalog = &charger->second_pass.first->catalog;
    return event < catalog->info_count && hides(charger, &catalog->infos[event]);
}

void offcpu_charger_free(struct offcpu_charger *charger)
{
    if (!charger)
        return;
    second_pass_deinit(&charger->second_pass);
    timeline_deinit(&charger->timeline);
    messages_deinit(&charger->messages);
    free(charger);
}

static enum activity stall_of(const struct scheduler_wait *wait)
{
    if (wait->woken_at && wait->reason != ACTIVITY_LOCK_WAIT)
        return ACTIVITY_RUN_QUEUE;
    return activity_is_stall(wait->reason) ? wait->reason : ACTIVITY_RUNNING;
}

static enum offcpu_verdict keep_or_hide(struct offcpu_charger *charger, const struct event *event)
{
    const struct event_info *info = event->info;
    bool is_hidden = hides(charger, info);
    if (charger->adds_waits && info && (info->names_waits || info->stands_in_for_waits)) {
        const struct label label = {.stack = current_stack(charger, 0),
                                    .wait = charger->names_stalls ? stall_of(&event->thread->wait) : ACTIVITY_RUNNING};
        timeline_keep(&charger->timeline, event->record, event->ordinal,
                      &(struct wait_label){label, info->names_waits, is_hidden});
    } else if (!is_hidden) {
        timeline_keep(&charger->timeline, event->record, event->ordinal, NULL);
    }
    return is_hidden ? OFFCPU_FOLDED : OFFCPU_KEEP;
}

static enum offcpu_verdict fold_or_keep(struct offcpu_charger *charger, const struct event *event)
{
    if (event->type == EVENT_OWN)
        return OFFCPU_FOLDED;
    const struct thread *woken = charger->names_stalls ? event->woken : NULL;
    if (woken)
        timeline_wake(&charger->timeline,
                      &(struct offcpu_place){event->place.time, woken->pid, woken->tid, woken->cpu});
    if (!folds(charger, event))
        return keep_or_hide(charger, event);
    offcpu_stack stack_of_pair = charger->second_pass.stack_of_pair;
    /* An entry that will be paired is counted at its exit, so that only one of the two is unwound. */
    if (!event->awaits_exit)
        count_sample(charger, event, stack_of_pair ? stack_of_pair : current_stack(charger, 0));
    return OFFCPU_FOLDED;
}

static bool ran_out_of_memory(const struct offcpu_charger *charger)
{
    return charger->timeline.queue.out_of_memory || charger->messages.out_of_memory;
}

int offcpu_charger_feed(struct offcpu_charger *charger, const struct offcpu_record *record)
{
    if (second_pass_feed(&charger->second_pass, record))
        return -ENOMEM;
    if (charger->second_pass.threads.end > charger->lag_ns)
        timeline_send_before(&charger->timeline, at_most(charger->second_pass.threads.end - charger->lag_ns,
                                                         inquiry_horizon(&charger->second_pass.inquiry)));

    enum offcpu_verdict verdict = fold_or_keep(charger, &charger->second_pass.event);
    return ran_out_of_memory(charger) ? -ENOMEM : (int)verdict;
}

static void warn_about_wait_stacks(struct offcpu_charger *charger)
{
    const struct hotspot_threads *threads = &charger->timeline.threads;
    double share = threads->waited_ns ? (double)threads->waited_without_stack_ns / (double)threads->waited_ns : 0;
    const struct catalog *catalog = &charger->second_pass.first->catalog;
    if (!charger->adds_waits || !catalog->has_every_sched_switch || share <= MATERIAL_WAIT_SHARE)
        return;
    messages_add(
        &charger->messages, OFFCPU_WARNING,
        "%.0f%% of the scheduler's waiting time has no full stack of its own. Its total is right. %s", 100 * share,
        catalog->has_wait_stand_ins
            ? "It stands under frame pointers' callers or under none: record saves less of each switch as they "
              "get frequent, and --max-rate raises that limit."
            : "Its sched_switch samples are missing, so it stands under the stack of an earlier wait.");
}

int offcpu_charger_finish(struct offcpu_charger *charger)
{
    if (second_pass_finish(&charger->second_pass))
        return -ENOMEM;
    uint64_t unplaced_ns = timeline_finish(&charger->timeline);

    second_pass_note_borrowed_stacks(&charger->second_pass, &charger->messages);
    warn_about_wait_stacks(charger);
    if (charger->second_pass.wants_waits)
        messages_append(&charger->messages, &charger->second_pass.first->wait_messages);
    if (charger->second_pass.inquiry.feeds)
        messages_append(&charger->messages, &charger->second_pass.first->request_messages);
    if (unplaced_ns)
        messages_add(&charger->messages, OFFCPU_WARNING,
                     "%" PRIu64 " ns of interrupt time did not fit between the scheduler's waits and are missing from "
                     "off-CPU Time. The (ns) columns have all of it.",
                     unplaced_ns);
    if (charger->adds_off_cpu_time && charger->second_pass.first->catalog.has_clock)
        messages_add(&charger->messages, OFFCPU_NOTE,
                     "Interrupt time is in off-CPU Time, and also in the clock samples (cycles, cpu-clock). Do not add "
                     "the two.");
    return ran_out_of_memory(charger) ? -ENOMEM : 0;
}

size_t offcpu_charger_message_count(const struct offcpu_charger *charger)
{
    return charger->messages.items.count;
}

const struct offcpu_message *offcpu_charger_message(const struct offcpu_charger *charger, size_t index)
{
    return messages_at(&charger->messages, index);
}
