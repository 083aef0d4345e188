/* The second pass: gives each interval a stack and hands it to the timeline. */
#include "attribute/lender.h"
#include "survey/survey.h"
#include "timeline/timeline.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

struct offcpu_charger {
    struct offcpu_survey *survey;
    struct offcpu_charge_options options;
    struct offcpu_host host;
    struct pairer pairer;
    struct lender lender;
    struct timeline timeline;
    struct messages messages;
    bool out_of_memory;

    bool adds_off_cpu_time;
    uint64_t lag_ns; /* no record changes the output that is this much older */
    uint64_t record_count;
    uint64_t now;
    offcpu_stack stack_of_pair; /* of the interval that the current record has closed */
};

static offcpu_stack current_stack(const struct offcpu_charger *charger)
{
    return charger->host.current_stack(charger->host.context);
}

static bool charges_kind(const struct offcpu_charger *charger, enum offcpu_kind kind)
{
    return charger->options.kinds & 1U << kind;
}

static bool charges(const struct offcpu_charger *charger, const struct family *family)
{
    return family && charges_kind(charger, family->kind) && survey_can_charge(charger->survey, family);
}

static bool borrows_stacks(const struct offcpu_charger *charger, const struct family *family)
{
    /* The exit of a handler does not say which row its stack is for. */
    return charges(charger, family) && !family_has_stack(family) && family->has_spare_stacks &&
           family->naming != NAMED_BY_PAYLOAD;
}

static bool folds(const struct offcpu_charger *charger, const struct step *step)
{
    return charger->options.fold_ns && step->source && step->source->is_foldable &&
           charges(charger, step->source->family);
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

static void on_settled(void *context, const struct charge *charge)
{
    timeline_charge(&((struct offcpu_charger *)context)->timeline, charge);
}

static void on_paired(void *context, const struct interval *interval)
{
    struct offcpu_charger *charger = context;
    const struct step *entry = &interval->entry;
    if (!charges(charger, entry->source->family))
        return;

    charger->stack_of_pair = interval->entry_stack ? interval->entry_stack : current_stack(charger);
    if (folds(charger, entry) && awaits_exit(charger, entry))
        count_sample(charger, entry, charger->stack_of_pair);

    const struct charge charge = {
        interval->thread, {entry->row, charger->stack_of_pair}, interval->net_ns, interval->delays_thread};
    if (borrows_stacks(charger, entry->source->family))
        charger->out_of_memory |= lender_charge(&charger->lender, &charge) != 0;
    else
        timeline_charge(&charger->timeline, &charge);
}

static void on_dropped(void *context, const struct interval *interval)
{
    /* True only if the survey saw other records. The sample keeps its cost even then. */
    if (folds(context, &interval->entry) && awaits_exit(context, &interval->entry))
        count_sample(context, &interval->entry, interval->entry_stack);
}

static void plan(struct offcpu_charger *charger)
{
    const struct offcpu_survey *survey = charger->survey;
    for (size_t i = 0; i < offcpu_survey_row_count(survey); i++) {
        const struct offcpu_row *row = offcpu_survey_row(survey, i);
        charger->adds_off_cpu_time |= charges_kind(charger, row->kind) && row->off_cpu_ns;
    }

    uint64_t patience_ns = 0;
    for (size_t i = 0; i < survey->catalog.family_count; i++) {
        if (borrows_stacks(charger, &survey->catalog.families[i]))
            patience_ns = LENDER_PATIENCE_NS;
    }
    if (__builtin_add_overflow(survey->longest_span_ns, charger->options.fold_ns + patience_ns, &charger->lag_ns))
        charger->lag_ns = UINT64_MAX;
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
    plan(charger);

    pairer_init(&charger->pairer, &(struct pair_observer){charger, on_paired, on_dropped});
    lender_init(&charger->lender, on_settled, charger);
    timeline_init(&charger->timeline, &(struct timeline_options){
                                          .host = &charger->host,
                                          .fold_ns = charger->options.fold_ns,
                                          .adds_waits = charger->adds_off_cpu_time,
                                          .has_switch_records = survey->has_switch_records,
                                      });
    return charger;
}

void offcpu_charger_free(struct offcpu_charger *charger)
{
    if (!charger)
        return;
    pairer_deinit(&charger->pairer);
    lender_deinit(&charger->lender);
    timeline_deinit(&charger->timeline);
    messages_deinit(&charger->messages);
    free(charger);
}

/* The exit's stack is preferred: it needs no unwinding ahead of time. */
static offcpu_stack entry_stack(const struct offcpu_charger *charger, const struct step *step)
{
    if (step->type != STEP_ENTRY)
        return OFFCPU_EMPTY_STACK;
    const struct family *family = step->source->family;
    bool is_only_stack = family->entry->has_stack && !family->exit->has_stack;
    return is_only_stack && charges(charger, family) ? current_stack(charger) : OFFCPU_EMPTY_STACK;
}

static int offer_spare_stack(struct offcpu_charger *charger, const struct step *step)
{
    if (step->type != STEP_UNPAIRABLE || !step->source->has_stack || !borrows_stacks(charger, step->source->family))
        return 0;
    bool was_charged = step->source->role == ROLE_EXIT && !pairer_is_inside(&charger->pairer, step);
    return lender_offer(&charger->lender, step, current_stack(charger), was_charged);
}

static enum offcpu_verdict fold_or_keep(struct offcpu_charger *charger, const struct offcpu_record *record,
                                        const struct step *step)
{
    if (!folds(charger, step)) {
        bool names_waits = charger->adds_off_cpu_time && step->source && step->source->names_waits;
        timeline_keep(&charger->timeline, record, step->ordinal,
                      names_waits ? &(struct label){.stack = current_stack(charger)} : NULL);
        return OFFCPU_KEEP;
    }
    if (!awaits_exit(charger, step))
        count_sample(charger, step, charger->stack_of_pair ? charger->stack_of_pair : current_stack(charger));
    return OFFCPU_FOLDED;
}

static bool ran_out_of_memory(const struct offcpu_charger *charger)
{
    return charger->out_of_memory || charger->timeline.agenda.out_of_memory || charger->messages.out_of_memory;
}

int offcpu_charger_feed(struct offcpu_charger *charger, const struct offcpu_record *record)
{
    if (record->place.time > charger->now)
        charger->now = record->place.time;
    lender_advance(&charger->lender, charger->now);
    if (charger->now > charger->lag_ns)
        timeline_send_before(&charger->timeline, charger->now - charger->lag_ns);

    struct step step;
    charger->stack_of_pair = OFFCPU_EMPTY_STACK;
    if (step_decode(&step, &charger->survey->catalog, &charger->survey->rows, record, ++charger->record_count) ||
        pairer_step(&charger->pairer, &step, entry_stack(charger, &step)) || offer_spare_stack(charger, &step))
        return -ENOMEM;

    enum offcpu_verdict verdict = fold_or_keep(charger, record, &step);
    return ran_out_of_memory(charger) ? -ENOMEM : (int)verdict;
}

int offcpu_charger_finish(struct offcpu_charger *charger)
{
    pairer_finish(&charger->pairer);
    lender_advance(&charger->lender, UINT64_MAX);
    uint64_t unplaced_ns = timeline_finish(&charger->timeline);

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
