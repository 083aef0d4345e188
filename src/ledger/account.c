#include "ledger/account.h"

#include "base/saturate.h"

void period_note_loss(struct period *period, const struct step *step)
{
    period->last_loss = step->ordinal;
    for (size_t slot = 0; slot < LOSS_SLOTS; slot++) {
        if (step->place.cpu == OFFCPU_UNKNOWN_CPU || slot == step->place.cpu % LOSS_SLOTS)
            period->last_loss_by_cpu[slot] = step->ordinal;
    }
}

static bool is_certain(const struct account *account, const struct period *period, enum presence was, uint32_t cpu)
{
    /* A running thread cannot change its CPU without a switch. */
    bool knows_cpu = cpu != OFFCPU_UNKNOWN_CPU && account->cpu != OFFCPU_UNKNOWN_CPU;
    if (account->presence == PRESENCE_RUNNING && was == PRESENCE_RUNNING && knows_cpu)
        return cpu == account->cpu && period->last_loss_by_cpu[cpu % LOSS_SLOTS] <= account->since_ordinal;
    enum presence known = account->presence == PRESENCE_LEAVING ? PRESENCE_OFF_CPU : account->presence;
    return (known == was || known == PRESENCE_UNSEEN) && period->last_loss <= account->since_ordinal;
}

/* `was` is what the record at its end implies about the stretch. */
static void end_stretch(struct account *account, const struct period *period, enum presence was, uint64_t time,
                        uint32_t cpu)
{
    uint64_t start = account->since > period->start ? account->since : period->start;
    uint64_t end = time < period->end ? time : period->end;
    if (account->presence == PRESENCE_ENDED || end <= start)
        return;
    account->wall_ns += end - start;
    if (is_certain(account, period, was, cpu))
        *(was == PRESENCE_RUNNING ? &account->on_cpu_ns : &account->off_cpu_ns) += end - start;
}

static void change(struct account *account, const struct period *period, const struct step *step, enum presence was,
                   enum presence becomes)
{
    end_stretch(account, period, was, step->place.time, step->place.cpu);
    account->cpu = step->place.cpu;
    account->presence = becomes;
    account->since_ordinal = step->ordinal;
    if (step->place.time > account->since)
        account->since = step->place.time;
}

void account_switch_in(struct account *account, const struct period *period, const struct step *step)
{
    if (account->presence != PRESENCE_ENDED)
        change(account, period, step, PRESENCE_OFF_CPU, PRESENCE_RUNNING);
}

static void on_sample(struct account *account, const struct period *period, const struct step *step,
                      bool has_switch_records)
{
    if (account->presence == PRESENCE_LEAVING && has_switch_records && period->last_loss <= account->since_ordinal)
        return;
    if (step->type != STEP_SCHED_SWITCH)
        change(account, period, step, PRESENCE_RUNNING, PRESENCE_RUNNING);
    else
        change(account, period, step, PRESENCE_RUNNING, PRESENCE_LEAVING);
}

static void on_switch_out(struct account *account, const struct period *period, const struct step *step)
{
    if (account->presence == PRESENCE_LEAVING)
        account->presence = PRESENCE_OFF_CPU;
    else
        change(account, period, step, PRESENCE_RUNNING, PRESENCE_OFF_CPU);
}

void account_step(struct account *account, const struct period *period, const struct step *step,
                  bool has_switch_records)
{
    /* perf lists the threads that already exist at time 0. */
    if (!step->place.time && step->record->type != OFFCPU_SAMPLE)
        return;
    if (step->type == STEP_THREAD_START) {
        if (account->presence == PRESENCE_UNSEEN)
            account->presence = PRESENCE_ENDED;
        change(account, period, step, PRESENCE_RUNNING, PRESENCE_OFF_CPU);
    } else if (account->presence == PRESENCE_ENDED) {
        /* A thread that calls exec takes over the id of its leader, which has exited. */
        if (step->type == STEP_COMM)
            change(account, period, step, PRESENCE_RUNNING, PRESENCE_RUNNING);
    } else if (step->record->type == OFFCPU_SAMPLE) {
        on_sample(account, period, step, has_switch_records);
    } else if (step->type == STEP_SWITCH_OUT) {
        on_switch_out(account, period, step);
    } else if (step->type == STEP_SWITCH_IN) {
        /* A sched_switch may have announced it. */
        bool was_announced = account->presence == PRESENCE_RUNNING;
        change(account, period, step, was_announced ? PRESENCE_RUNNING : PRESENCE_OFF_CPU, PRESENCE_RUNNING);
    } else if (step->type == STEP_THREAD_END) {
        change(account, period, step, PRESENCE_RUNNING, PRESENCE_ENDED);
    }
}

static void add_softirq(struct account *account, uint64_t ns, enum softirq_origin origin)
{
    account->net_ns[OFFCPU_SOFTIRQ] = saturating_sum(account->net_ns[OFFCPU_SOFTIRQ], ns);
    if (origin != ORIGIN_UNKNOWN)
        *(origin == ORIGIN_OWN_CALL ? &account->own_softirq_ns : &account->landed_softirq_ns) += ns;
}

void account_add_interval(struct account *account, const struct interval *interval, enum softirq_origin origin)
{
    enum offcpu_kind kind = interval->entry.row->kind;
    if (account->presence == PRESENCE_ENDED)
        return;
    if (kind == OFFCPU_SOFTIRQ)
        add_softirq(account, interval->net_ns, origin);
    else
        account->net_ns[kind] += interval->net_ns;
    account->slept_ns += interval->wait.slept_ns;
    account->meant_to_sleep_ns += interval->wait.meant_to_sleep_ns;
}

void account_add_charge(struct account *account, const struct charge *charge, enum softirq_origin origin)
{
    add_softirq(account, charge->ns, origin);
    spread_add(&account->spread, charge->ns);
}

static void set_use(struct offcpu_budget *budget, enum offcpu_use use, bool is_known, uint64_t ns)
{
    budget->is_known[use] = is_known;
    budget->ns[use] = is_known ? ns : 0;
}

/* What the uses so far leave of the wall time, but at most `ns`. */
static uint64_t rest_of(const struct offcpu_budget *budget, uint64_t ns)
{
    uint64_t rest_ns = budget->wall_ns;
    for (enum offcpu_use use = 0; use < OFFCPU_USE_COUNT; use++)
        rest_ns -= budget->ns[use];
    return ns < rest_ns ? ns : rest_ns;
}

/* A figure that does not fit into the thread's time is declined. */
static void claim(struct offcpu_budget *budget, enum offcpu_use use, bool is_known, uint64_t ns, uint64_t reserved_ns)
{
    uint64_t needed_ns = saturating_sum(ns, reserved_ns);
    set_use(budget, use, is_known && rest_of(budget, needed_ns) == needed_ns, ns);
}

struct offcpu_budget account_close(struct account *account, const struct period *period,
                                   const struct coverage *coverage)
{
    if (account->presence != PRESENCE_UNSEEN)
        end_stretch(account, period, account->presence == PRESENCE_RUNNING ? PRESENCE_RUNNING : PRESENCE_OFF_CPU,
                    period->end, account->cpu);

    struct offcpu_budget budget = {.wall_ns = account->wall_ns, .is_lower_bound = coverage->is_lower_bound};
    const bool *has = coverage->has_kind;
    bool knows_off_cpu = coverage->has_switches && !coverage->misses_cpus;
    uint64_t sleep_ns = coverage->has_switches ? account->slept_ns : account->meant_to_sleep_ns;
    claim(&budget, OFFCPU_USE_HARDIRQ, has[OFFCPU_HARDIRQ], account->net_ns[OFFCPU_HARDIRQ], 0);
    claim(&budget, OFFCPU_USE_LOCK_SPIN, has[OFFCPU_LOCK], account->net_ns[OFFCPU_LOCK], 0);
    claim(&budget, OFFCPU_USE_LOCK_SLEEP, has[OFFCPU_LOCK], sleep_ns, 0);

    sleep_ns = budget.ns[OFFCPU_USE_LOCK_SLEEP];
    uint64_t other_ns = knows_off_cpu && account->off_cpu_ns > sleep_ns ? account->off_cpu_ns - sleep_ns : 0;
    claim(&budget, OFFCPU_USE_SOFTIRQ, has[OFFCPU_SOFTIRQ], account->net_ns[OFFCPU_SOFTIRQ],
          account->spread.count ? other_ns : 0);
    set_use(&budget, OFFCPU_USE_OTHER_OFF_CPU, knows_off_cpu, rest_of(&budget, other_ns));

    uint64_t taken_ns = budget.ns[OFFCPU_USE_SOFTIRQ] + budget.ns[OFFCPU_USE_HARDIRQ] + budget.ns[OFFCPU_USE_LOCK_SPIN];
    set_use(&budget, OFFCPU_USE_RUNNING, coverage->has_switches,
            rest_of(&budget, account->on_cpu_ns > taken_ns ? account->on_cpu_ns - taken_ns : 0));
    set_use(&budget, OFFCPU_USE_UNKNOWN, true, rest_of(&budget, UINT64_MAX));

    if (budget.is_known[OFFCPU_USE_SOFTIRQ]) {
        budget.softirq_method = coverage->softirq_method;
        budget.softirq_error_ns = spread_error_ns(&account->spread, budget.ns[OFFCPU_USE_SOFTIRQ], coverage->softirq_ns,
                                                  coverage->softirq_error_ns);
        /* A thread without a sample may still have had the time of three. */
        if (!account->spread.count && coverage->softirq_method != OFFCPU_MEASURED) {
            uint64_t room_ns = budget.ns[OFFCPU_USE_RUNNING] + budget.ns[OFFCPU_USE_UNKNOWN];
            budget.softirq_error_ns = coverage->sample_worth_ns < room_ns / 3 ? 3 * coverage->sample_worth_ns : room_ns;
        }
        budget.own_softirq_ns = account->own_softirq_ns;
        budget.landed_softirq_ns = account->landed_softirq_ns;
    }
    return budget;
}
