/* Hands the attributor's charges and the recording's own samples to the timeline. */
#include "attribute/attributor.h"
#include "base/saturate.h"
#include "timeline/timeline.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

struct offcpu_charger {
    struct offcpu_survey *survey;
    struct offcpu_charge_options options;
    struct offcpu_host host;
    struct attributor attributor;
    struct timeline timeline;
    struct messages messages;

    bool adds_off_cpu_time;
    bool adds_waits; /* ours, or stacks for the scheduler's */
    uint64_t lag_ns; /* no record changes the output that is this much older */
};

static offcpu_stack current_stack(void *context, size_t skipped_frames)
{
    const struct offcpu_charger *charger = context;
    return charger->host.current_stack(charger->host.context, skipped_frames);
}

static bool folds(const struct offcpu_charger *charger, const struct step *step)
{
    return charger->options.fold_ns && step->source && step->source->is_foldable &&
           attributor_charges(&charger->attributor, step->source->family);
}

/* Such an entry is counted when its exit comes, under the stack that the two share. */
static bool awaits_exit(const struct offcpu_charger *charger, const struct step *step)
{
    return step->type == STEP_ENTRY && !survey_found_unpaired(charger->survey, step);
}

static void count_sample(struct offcpu_charger *charger, const struct step *step, offcpu_stack stack)
{
    const struct offcpu_sample sample = {
        .place = step->place,
        .stack = stack,
        .column = OFFCPU_COLUMN_EVENT,
        .event = (size_t)(step->source - charger->survey->catalog.sources),
        .cost = step->cost,
    };
    timeline_count(&charger->timeline, &sample, step->ordinal);
}

static void on_charged(void *context, const struct charge *charge)
{
    struct offcpu_charger *charger = context;
    struct charge shown = *charge;
    shown.delays_thread &= !charger->options.columns_only;
    timeline_charge(&charger->timeline, &shown);
}

static void on_closed(void *context, const struct step *entry, offcpu_stack stack)
{
    if (folds(context, entry) && awaits_exit(context, entry))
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
    *charger = (struct offcpu_charger){.survey = survey, .options = *options, .host = *host};
    if (charger->options.fold_ns > OFFCPU_MAX_FOLD_NS)
        charger->options.fold_ns = OFFCPU_MAX_FOLD_NS;
    attributor_init(&charger->attributor, survey, options->kinds,
                    &(struct attribution_observer){charger, current_stack, on_charged, on_closed});
    charger->adds_off_cpu_time = !options->columns_only && adds_off_cpu_time(survey, options->kinds);
    charger->adds_waits = charger->adds_off_cpu_time || (!options->columns_only && survey->catalog.has_wait_stand_ins);
    charger->lag_ns = saturating_sum(attributor_lag_ns(&charger->attributor), charger->options.fold_ns);
    timeline_init(&charger->timeline, &(struct timeline_options){
                                          .host = &charger->host,
                                          .fold_ns = charger->options.fold_ns,
                                          .adds_waits = charger->adds_waits,
                                          .has_switch_records = survey->has_switch_records,
                                      });
    return charger;
}

void offcpu_charger_free(struct offcpu_charger *charger)
{
    if (!charger)
        return;
    attributor_deinit(&charger->attributor);
    timeline_deinit(&charger->timeline);
    messages_deinit(&charger->messages);
    free(charger);
}

static enum offcpu_verdict fold_or_keep(struct offcpu_charger *charger, const struct step *step)
{
    if (!folds(charger, step)) {
        const struct source *source = step->source;
        bool has_label = charger->adds_waits && source && (source->names_waits || source->stands_in_for_waits);
        timeline_keep(&charger->timeline, step, has_label ? &(struct label){.stack = current_stack(charger, 0)} : NULL);
        return OFFCPU_KEEP;
    }
    offcpu_stack stack_of_pair = charger->attributor.stack_of_pair;
    if (!awaits_exit(charger, step))
        count_sample(charger, step, stack_of_pair ? stack_of_pair : current_stack(charger, 0));
    return OFFCPU_FOLDED;
}

static bool ran_out_of_memory(const struct offcpu_charger *charger)
{
    return charger->timeline.agenda.out_of_memory || charger->messages.out_of_memory;
}

int offcpu_charger_feed(struct offcpu_charger *charger, const struct offcpu_record *record)
{
    struct step step;
    if (attributor_feed(&charger->attributor, record, &step))
        return -ENOMEM;
    if (charger->attributor.now > charger->lag_ns)
        timeline_send_before(&charger->timeline, charger->attributor.now - charger->lag_ns);

    enum offcpu_verdict verdict = fold_or_keep(charger, &step);
    return ran_out_of_memory(charger) ? -ENOMEM : (int)verdict;
}

int offcpu_charger_finish(struct offcpu_charger *charger)
{
    if (attributor_finish(&charger->attributor))
        return -ENOMEM;
    uint64_t unplaced_ns = timeline_finish(&charger->timeline);

    attributor_note_borrowed_stacks(&charger->attributor, &charger->messages);
    if (unplaced_ns)
        messages_add(&charger->messages, OFFCPU_WARNING,
                     "%" PRIu64 " ns of interrupt time did not fit between the scheduler's waits and are missing from "
                     "off-CPU Time. The (ns) columns have all of it.",
                     unplaced_ns);
    if (charger->adds_off_cpu_time && charger->survey->catalog.has_clock)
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
