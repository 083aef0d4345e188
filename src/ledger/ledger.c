#include "ledger/ledger.h"

#include "ledger/filter.h"

#include <stdlib.h>

static bool has_range(const struct offcpu_ledger *ledger)
{
    return ledger->query.from || ledger->query.to;
}

bool ledger_replays(const struct offcpu_ledger *ledger, enum offcpu_kind kind)
{
    enum offcpu_grouping grouping = ledger->query.grouping;
    return passes_kind(&ledger->query, kind) &&
           (grouping == OFFCPU_BY_STACK || (grouping == OFFCPU_BY_CALLER && kind != OFFCPU_LOCK));
}

bool ledger_watches_whole_cpus(const struct offcpu_ledger *ledger)
{
    enum offcpu_scope scope = ledger->survey->scaler.scope;
    return scope == OFFCPU_SCOPE_CPU || (scope == OFFCPU_SCOPE_UNKNOWN && ledger->has_seen_idle_task);
}

static void on_start(void *context, struct offcpu_survey *survey)
{
    ((struct offcpu_ledger *)context)->survey = survey;
}

static void follow_threads(struct offcpu_ledger *ledger, const struct step *step)
{
    struct period *period = &ledger->period;
    if (step->type == STEP_LOST)
        period_note_loss(period, step);
    if (period->start == UINT64_MAX && step->record->type == OFFCPU_SAMPLE)
        period->start = step->place.time > ledger->query.from ? step->place.time : ledger->query.from;

    ledger->has_seen_idle_task |= step->record->type == OFFCPU_SAMPLE && step->tid == 0;

    struct member *member = roster_step(&ledger->roster, step);
    bool repeats_switch = member && member->account.presence == PRESENCE_LEAVING && ledger->survey->has_switch_records;
    if (member)
        account_step(&member->account, period, step, ledger->survey->has_switch_records);
    bool names_next = step->type == STEP_SCHED_SWITCH && !repeats_switch;
    member = names_next ? roster_obtain(&ledger->roster, (int32_t)step->subject) : NULL;
    /* Otherwise the next thread may be one that is not recorded. */
    if (member && (ledger_watches_whole_cpus(ledger) || member->account.presence != PRESENCE_UNSEEN))
        account_switch_in(&member->account, period, step);
}

static enum softirq_origin origin_of_stack(struct offcpu_ledger *ledger, const struct offcpu_record *record)
{
    if (!record->kernel_frame_count)
        return ORIGIN_UNKNOWN;
    struct memo_slot *slot = stack_memo_slot(&ledger->origins, record);
    if (!slot->is_set)
        slot->value = context_of(record).origin;
    slot->is_set = true;
    return slot->value;
}

static struct raise follow_raises(struct offcpu_ledger *ledger, const struct step *step)
{
    const struct offcpu_survey *survey = ledger->survey;
    if (!survey->catalog.raise)
        return (struct raise){0};
    enum watch watch = survey->has_switch_records || survey->catalog.has_every_sched_switch ? WATCH_THREADS_AND_SWITCHES
                                                                                            : WATCH_THREADS;
    const struct raise raise =
        raises_step(&ledger->raises, step, ledger_watches_whole_cpus(ledger) ? WATCH_WHOLE_CPUS : watch);

    struct offcpu_place place = step->place;
    place.tid = step->tid;
    if (raise.is_known && passes_kind(&ledger->query, OFFCPU_SOFTIRQ) &&
        passes_place(&ledger->query, &ledger->roster, &place))
        subtotals_add_duration(&ledger->latencies, &(struct subtotal_key){.row = step->row}, place.time - raise.time,
                               raise.time);
    return raise;
}

/* A softirq's tag is its origin, and a wait's is its site. */
static offcpu_stack tag_of(struct offcpu_ledger *ledger, const struct step *step, const struct raise *raise)
{
    if (step->type == STEP_LOCK_BEGIN)
        return passes_kind(&ledger->query, OFFCPU_LOCK) ? sites_begin(&ledger->sites, step) : SITE_REJECTED;
    if ((step->type != STEP_ENTRY && step->type != STEP_EXIT) || step->source->family->kind != OFFCPU_SOFTIRQ)
        return 0;

    if (step->type == STEP_EXIT) {
        ledger->origin_of_exit = origin_of_stack(ledger, step->record);
        return 0;
    }
    enum softirq_origin origin =
        step->source->family->exit->has_stack ? ORIGIN_UNKNOWN : origin_of_stack(ledger, step->record);
    return origin == ORIGIN_UNKNOWN ? raise->origin : origin;
}

static offcpu_stack on_step(void *context, const struct step *step)
{
    struct offcpu_ledger *ledger = context;
    const struct offcpu_query *query = &ledger->query;
    follow_threads(ledger, step);
    const struct raise raise = follow_raises(ledger, step);
    offcpu_stack tag = tag_of(ledger, step, &raise);

    if (step->type == STEP_LOCK_RELEASE && passes_kind(query, OFFCPU_LOCK))
        sites_release(&ledger->sites, step);
    if (query->grouping == OFFCPU_BY_HANDLER && step->source && step->source->role == ROLE_CLOCK &&
        passes_place(query, &ledger->roster, &step->place))
        handlers_sample(&ledger->handlers, &ledger->survey->pairer, step);

    if (has_range(ledger)) {
        struct step held = *step;
        held.place.time = held.place.time < query->from ? query->from : held.place.time;
        held.place.time = held.place.time > ledger->period.end ? ledger->period.end : held.place.time;
        ledger->out_of_memory |= pairer_step(&ledger->range_pairer, &held, tag) != 0;
    }
    return tag;
}

static void charge_account(void *context, const struct interval *interval)
{
    struct offcpu_ledger *ledger = context;
    struct member *member = roster_obtain(&ledger->roster, interval->thread.tid);
    if (member)
        account_add_interval(&member->account, interval,
                             ledger->origin_of_exit == ORIGIN_UNKNOWN ? interval->entry_stack : ledger->origin_of_exit);
}

static void ignore_interval(void *context, const struct interval *interval)
{
    (void)context;
    (void)interval;
}

static struct subtotal_key key_of(struct offcpu_ledger *ledger, const struct offcpu_row *row,
                                  const struct offcpu_place *place, const struct interval *wait)
{
    struct subtotal_key key = {.row = row};
    const struct member *member;
    switch (ledger->query.grouping) {
    case OFFCPU_BY_THREAD:
        key.is_known = place->tid >= 0;
        key.number = key.is_known ? (uint64_t)place->tid : 0;
        break;
    case OFFCPU_BY_CPU:
        key.is_known = place->cpu != OFFCPU_UNKNOWN_CPU;
        key.number = key.is_known ? place->cpu : 0;
        break;
    case OFFCPU_BY_CGROUP:
        member = roster_obtain(&ledger->roster, place->tid);
        key.text = member ? member_cgroup(member, place->time) : NO_TEXT;
        key.is_known = key.text != NO_TEXT;
        break;
    case OFFCPU_BY_CALLER:
    case OFFCPU_BY_ADDRESS:
        key.text = wait ? wait->entry_stack : NO_TEXT;
        key.number = wait && ledger->query.grouping == OFFCPU_BY_ADDRESS ? wait->entry.subject : 0;
        key.is_known = key.text || key.number;
        break;
    default:
        break;
    }
    return key;
}

static void on_paired(void *context, const struct interval *interval)
{
    struct offcpu_ledger *ledger = context;
    const struct offcpu_query *query = &ledger->query;
    if (!has_range(ledger))
        charge_account(ledger, interval);

    const struct offcpu_row *row = interval->entry.row;
    const struct interval *wait = interval_is_wait(interval) ? interval : NULL;
    if (!passes_kind(query, row->kind) || (wait && wait->entry_stack == SITE_REJECTED) ||
        !passes_place(query, &ledger->roster, &interval->thread))
        return;

    ledger->out_of_memory |= !slowest_offer(&ledger->slowest[row->kind], query->slowest, interval);
    if (!ledger_replays(ledger, row->kind)) {
        const struct subtotal_key key = key_of(ledger, row, &interval->thread, wait);
        subtotals_add_interval(&ledger->subtotals, &key, interval);
    }
    const struct release *owner = wait ? sites_owner(&ledger->sites, wait) : NULL;
    if (owner)
        subtotals_add_interval(
            &ledger->owners,
            &(struct subtotal_key){.row = row, .number = (uint32_t)owner->tid, .text = owner->stack, .is_known = true},
            wait);
}

void ledger_finish(struct offcpu_ledger *ledger)
{
    const struct offcpu_query *query = &ledger->query;
    const struct offcpu_survey *survey = ledger->survey;
    pairer_finish(&ledger->range_pairer, survey->pairer.has_unplaced_losses);

    struct period *period = &ledger->period;
    if (period->end > survey->pairer.last_time)
        period->end = survey->pairer.last_time;
    if (period->start > period->end)
        period->start = period->end;

    const struct planned_charge *planned;
    for (size_t i = 0; (planned = plan_at(&survey->plan, i)); i++) {
        const struct charge *charge = &planned->charge;
        if (!passes_place(query, &ledger->roster, &charge->place))
            continue;
        struct member *member = roster_obtain(&ledger->roster, charge->place.tid);
        if (member)
            account_add_charge(&member->account, charge, planned->origin);
        if (passes_kind(query, OFFCPU_SOFTIRQ) && !ledger_replays(ledger, OFFCPU_SOFTIRQ)) {
            const struct subtotal_key key = key_of(ledger, charge->label.leaf, &charge->place, NULL);
            subtotals_add_charge(&ledger->subtotals, &key, charge);
        }
    }
}

bool ledger_ran_out_of_memory(const struct offcpu_ledger *ledger)
{
    return ledger->out_of_memory || ledger->texts.out_of_memory || ledger->roster.out_of_memory ||
           ledger->raises.out_of_memory || ledger->sites.out_of_memory || ledger->handlers.out_of_memory ||
           ledger->subtotals.out_of_memory || ledger->latencies.out_of_memory || ledger->owners.out_of_memory ||
           ledger->results.messages.out_of_memory;
}

struct offcpu_ledger *offcpu_ledger_new(const struct offcpu_query *query)
{
    struct offcpu_ledger *ledger = calloc(1, sizeof(*ledger));
    if (!ledger)
        return NULL;
    ledger->query = *query;
    ledger->listener = (struct offcpu_listener){ledger, on_start, on_step, on_paired};
    ledger->period = (struct period){.start = UINT64_MAX, .end = query->to ? query->to : UINT64_MAX};
    texts_init(&ledger->texts);
    roster_init(&ledger->roster, &ledger->texts);
    pairer_init(&ledger->range_pairer, &(struct pair_observer){ledger, charge_account, ignore_interval});
    raises_init(&ledger->raises);
    sites_init(&ledger->sites, &ledger->query, &ledger->texts);
    handlers_init(&ledger->handlers, &ledger->texts);
    subtotals_init(&ledger->subtotals);
    subtotals_init(&ledger->latencies);
    subtotals_init(&ledger->owners);
    return ledger;
}

void offcpu_ledger_free(struct offcpu_ledger *ledger)
{
    if (!ledger)
        return;
    results_deinit(&ledger->results);
    replay_deinit(&ledger->replay);
    for (size_t kind = 0; kind < OFFCPU_KIND_COUNT; kind++)
        array_deinit(&ledger->slowest[kind].intervals);
    subtotals_deinit(&ledger->owners);
    subtotals_deinit(&ledger->latencies);
    subtotals_deinit(&ledger->subtotals);
    handlers_deinit(&ledger->handlers);
    sites_deinit(&ledger->sites);
    raises_deinit(&ledger->raises);
    pairer_deinit(&ledger->range_pairer);
    roster_deinit(&ledger->roster);
    texts_deinit(&ledger->texts);
    free(ledger);
}

const struct offcpu_listener *offcpu_ledger_listener(struct offcpu_ledger *ledger)
{
    return &ledger->listener;
}
