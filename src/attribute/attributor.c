#include "attribute/attributor.h"

#include "base/saturate.h"
#include "decode/context.h"

#include <errno.h>

static offcpu_stack current_stack(const struct attributor *attributor, size_t skipped_frames)
{
    return attributor->observer.current_stack(attributor->observer.context, skipped_frames);
}

static bool charges_kind(const struct attributor *attributor, enum offcpu_kind kind)
{
    return attributor->kinds & 1U << kind;
}

bool attributor_charges(const struct attributor *attributor, const struct family *family)
{
    const struct offcpu_survey *survey = attributor->survey;
    return family && charges_kind(attributor, family->kind) &&
           (survey_can_charge(survey, family) || (family->kind == OFFCPU_SOFTIRQ && survey->plan.charges.count));
}

static bool borrows_from_clock(const struct attributor *attributor, const struct family *family)
{
    return family->kind == OFFCPU_SOFTIRQ && !family->has_spare_stacks && attributor->survey->catalog.clock;
}

static bool borrows_stacks(const struct attributor *attributor, const struct family *family)
{
    /* The exit of a handler or a wait does not say which row its stack is for. */
    bool ends_are_named = family->naming != NAMED_BY_PAYLOAD && family->naming != NAMED_BY_LOCK_TYPE;
    return attributor_charges(attributor, family) && family_has_both_ends(family) && !family_has_stack(family) &&
           ((family->has_spare_stacks && ends_are_named) || borrows_from_clock(attributor, family));
}

static void close_entry(const struct attributor *attributor, const struct step *entry, offcpu_stack stack)
{
    if (attributor->observer.closed && attributor_charges(attributor, entry->source->family))
        attributor->observer.closed(attributor->observer.context, entry, stack);
}

static void pass_on(struct attributor *attributor, const struct charge *charge, bool borrows)
{
    if (borrows)
        attributor->out_of_memory |= lender_charge(&attributor->lender, charge) != 0;
    else
        attributor->observer.charged(attributor->observer.context, charge);
}

static void on_paired(void *context, const struct interval *interval)
{
    struct attributor *attributor = context;
    const struct step *entry = &interval->entry;
    const struct family *family = entry->source->family;
    if (!attributor_charges(attributor, family))
        return;

    bool is_wait = interval_is_wait(interval);
    bool takes_entry_stack = is_wait ? family->entry->has_stack || interval->wait.is_unfinished : interval->entry_stack;
    attributor->stack_of_pair = takes_entry_stack ? interval->entry_stack : current_stack(attributor, 0);
    close_entry(attributor, entry, attributor->stack_of_pair);
    const struct charge charge = {
        .place = interval->thread,
        .label = {entry->row, attributor->stack_of_pair},
        .ns = interval->net_ns,
        .delays_thread = interval->delays_thread,
        .count = 1,
        .wait = is_wait ? interval : NULL,
    };
    pass_on(attributor, &charge, borrows_stacks(attributor, family));
}

static void on_dropped(void *context, const struct interval *interval)
{
    close_entry(context, &interval->entry, interval->entry_stack);
}

void attributor_init(struct attributor *attributor, struct offcpu_survey *survey, unsigned kinds,
                     const struct attribution_observer *observer)
{
    *attributor = (struct attributor){.survey = survey, .kinds = kinds, .observer = *observer};
    pairer_init(&attributor->pairer, &(struct pair_observer){attributor, on_paired, on_dropped});
    lender_init(&attributor->lender, observer->charged, observer->context);
}

void attributor_deinit(struct attributor *attributor)
{
    pairer_deinit(&attributor->pairer);
    lender_deinit(&attributor->lender);
}

/* The exit's stack is preferred: it needs no unwinding ahead of time. */
static offcpu_stack entry_stack(const struct attributor *attributor, const struct step *step)
{
    /* A wait may have no end. */
    if (step->type == STEP_LOCK_BEGIN && attributor_charges(attributor, step->source->family))
        return current_stack(attributor, 0);
    if (step->type != STEP_ENTRY)
        return OFFCPU_EMPTY_STACK;
    const struct family *family = step->source->family;
    bool is_only_stack = family->entry->has_stack && !family->exit->has_stack;
    return is_only_stack && attributor_charges(attributor, family) ? current_stack(attributor, 0) : OFFCPU_EMPTY_STACK;
}

static int offer_spare_stack(struct attributor *attributor, const struct step *step)
{
    if (step->type != STEP_UNPAIRABLE || !step->source->has_stack || !borrows_stacks(attributor, step->source->family))
        return 0;
    bool was_charged = step->source->role == ROLE_EXIT && !pairer_is_inside(&attributor->pairer, step);
    return lender_offer(&attributor->lender, step, current_stack(attributor, 0), was_charged);
}

static int offer_clock_stack(struct attributor *attributor, const struct step *step)
{
    const struct family *family =
        step->source && step->source->role == ROLE_CLOCK ? catalog_softirqs(&attributor->survey->catalog) : NULL;
    if (!family || !borrows_from_clock(attributor, family) || !borrows_stacks(attributor, family))
        return 0;
    const struct context context = context_of(step->record);
    const char *name = context.type == CONTEXT_SOFTIRQ ? vector_name(context.vector) : NULL;
    const struct offcpu_row *row = name ? rows_find(&attributor->survey->rows, OFFCPU_SOFTIRQ, name) : NULL;
    return row ? lender_offer_time(&attributor->lender, step, row, current_stack(attributor, context.inner_frames)) : 0;
}

static void charge_planned(struct attributor *attributor, const struct step *step)
{
    const struct plan *plan = &attributor->survey->plan;
    for (const struct planned_charge *planned;
         (planned = plan_at(plan, attributor->next_planned)) && planned->ordinal <= step->ordinal;
         attributor->next_planned++) {
        if (!step->source || !charges_kind(attributor, OFFCPU_SOFTIRQ))
            continue;
        struct charge charge = planned->charge;
        charge.label.stack = current_stack(attributor, planned->skipped_frames);
        pass_on(attributor, &charge, !planned->has_stack && borrows_stacks(attributor, step->source->family));
    }
}

int attributor_feed(struct attributor *attributor, const struct offcpu_record *record, struct step *step)
{
    if (record->place.time > attributor->now)
        attributor->now = record->place.time;
    lender_advance(&attributor->lender, attributor->now);

    struct offcpu_survey *survey = attributor->survey;
    attributor->stack_of_pair = OFFCPU_EMPTY_STACK;
    if (step_decode(step, &survey->catalog, &survey->rows, record, ++attributor->record_count) ||
        pairer_step(&attributor->pairer, step, entry_stack(attributor, step)) || offer_spare_stack(attributor, step) ||
        offer_clock_stack(attributor, step))
        return -ENOMEM;
    charge_planned(attributor, step);
    return attributor->out_of_memory ? -ENOMEM : 0;
}

int attributor_finish(struct attributor *attributor)
{
    pairer_finish(&attributor->pairer, attributor->survey->pairer.has_unplaced_losses);
    lender_advance(&attributor->lender, UINT64_MAX);
    return attributor->out_of_memory ? -ENOMEM : 0;
}

void attributor_note_borrowed_stacks(const struct attributor *attributor, struct messages *messages)
{
    const struct lender *lender = &attributor->lender;
    double stackless_ns = (double)lender->lent_ns + (double)lender->unlent_ns;
    if (stackless_ns > 0)
        messages_add(messages, OFFCPU_NOTE,
                     "Of the time that was recorded without a stack, %.1f%% has borrowed stacks that were sampled for "
                     "the same thread and vector. The rest stands under its program counter.",
                     100 * (double)lender->lent_ns / stackless_ns);
}

uint64_t attributor_lag_ns(const struct attributor *attributor)
{
    const struct offcpu_survey *survey = attributor->survey;
    uint64_t lag_ns = survey->longest_span_ns;
    if (survey->plan.lookback_ns > lag_ns)
        lag_ns = survey->plan.lookback_ns;
    for (size_t i = 0; i < survey->catalog.family_count; i++) {
        if (borrows_stacks(attributor, &survey->catalog.families[i]))
            return saturating_sum(lag_ns, LENDER_PATIENCE_NS);
    }
    return lag_ns;
}
