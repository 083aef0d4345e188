/*
 * Chooses the intervals that get a stack: the slow ones, and others in proportion to their time. While there are few,
 * all are drawn. A thread that has had none for a second gets an extra one, so that a busy neighbour cannot hide it.
 * Each of the three has a budget for an epoch, which the loader can lower.
 */
#pragma once

#include "bpf/dumps.bpf.h"
#include "bpf/log.bpf.h"

#define EXTRA_BUDGET 16
#define FULL_RATE_EPOCHS 16
/* Were it always the next interval, it would mostly be the first after a pause. */
#define EXTRA_ODDS 8

static __always_inline __u32 full_draw_budget(__u32 type)
{
    /* Releases are drawn independently, which doubles the variance. */
    return type == ENTRY_HARDIRQ ? 8 : type == SAMPLER_WAKEUP ? 2 * DRAW_BUDGET : DRAW_BUDGET;
}

static __always_inline __u32 draw_budget(const struct sampler *sampler, __u32 type)
{
    return scaled_budget(full_draw_budget(type), sampler->shift);
}

/*
 * Once it has to choose among the intervals, more draws only narrow the bounds, and ever less. So the rate halves after
 * 2, 4 and 8 s of that. Each interval of the live view stands alone, and needs the full rate.
 */
static __always_inline __u32 wanted_draws(const struct sampler *sampler, __u32 type)
{
    __u64 age = settings.cuts == CUTS_AT_CUT_TIME ? 0 : sampler->busy_epochs / FULL_RATE_EPOCHS;
    __u32 shift = age >= 4 ? 3 : age >= 2 ? 2 : age;
    return scaled_budget(full_draw_budget(type), shift > sampler->shift ? shift : sampler->shift);
}

static __always_inline __u32 slow_budget(const struct sampler *sampler, __u32 type)
{
    return scaled_budget(type == ENTRY_SOFTIRQ ? 128 : 32, sampler->shift);
}

/* Past its budget, a sampler tightens with each eighth of it. */
static __always_inline bool is_at_step(__u32 count, __u32 budget)
{
    return count % ((budget + 7) / 8) == 0;
}

/*
 * The period falls slowly. If it followed each pause, the end of every burst would go to the stack of what comes next.
 * A wake-up carries no time of others, and so has no such need.
 */
static __noinline void begin_epoch(struct sampler *sampler, __u64 epoch, __u32 shift, __u32 type)
{
    sampler->shift = shift;
    __u64 elapsed = epoch - sampler->epoch;
    __u64 period_ns =
        elapsed < 64 && type != SAMPLER_WAKEUP ? (sampler->period_ns - sampler->period_ns / 8) >> elapsed / 8 : 0;
    bool is_busy = sampler->count > draw_budget(sampler, type);
    sampler->busy_epochs += is_busy;
    __u64 wanted_ns = is_busy ? sampler->total_ns / wanted_draws(sampler, type) : 0;
    sampler->period_ns = period_ns > wanted_ns ? period_ns : wanted_ns;

    if (elapsed > 1 || sampler->slow * 4 < slow_budget(sampler, type))
        sampler->slow_ns = elapsed < 64 ? sampler->slow_ns >> elapsed : 0;
    if (sampler->slow_ns < settings.slow_ns)
        sampler->slow_ns = settings.slow_ns;
    sampler->epoch = epoch;
    sampler->total_ns = sampler->count = sampler->drawn = sampler->slow = sampler->extra = 0;
}

static __always_inline void count_slow(struct sampler *sampler, __u32 type)
{
    if (++sampler->slow < slow_budget(sampler, type) || !is_at_step(sampler->slow, slow_budget(sampler, type)))
        return;
    sampler->slow_ns *= 2;
    if (sampler->slow_ns > sampler->highest_slow_ns)
        sampler->highest_slow_ns = sampler->slow_ns;
}

/* The distance is random, so that it cannot lock onto a periodic load. */
static __always_inline void count_draw(struct sampler *sampler, __u32 type)
{
    __u32 budget = draw_budget(sampler, type);
    if (++sampler->drawn > budget + budget / 2 && is_at_step(sampler->drawn, budget))
        sampler->period_ns += sampler->period_ns + sampler->total_ns / (type == SAMPLER_WAKEUP ? budget : 8) + 1;
    __u64 period_ns = sampler->period_ns;
    sampler->countdown_ns += (__s64)(period_ns / 2 + (period_ns * (bpf_get_prandom_u32() & 0xffff) >> 16));
    if (sampler->countdown_ns < 0)
        sampler->countdown_ns = 0;
}

static __always_inline __u32 source_bit(const struct amounts *amounts, __u32 type)
{
    if (type == ENTRY_HARDIRQ)
        return 1U << (16 + (amounts->source * GOLDEN_RATIO >> 60));
    if (type == ENTRY_SOFTIRQ || type == ENTRY_LOCK)
        return 1U << (type == ENTRY_LOCK ? VECTOR_COUNT : amounts->source % VECTOR_COUNT);
    return 1U << (VECTOR_COUNT + 1 + amounts->source % 5);
}

static __always_inline struct sampler *sampler_at(struct cpu_state *cpu, __u32 type, __u64 now)
{
    struct sampler *sampler = &cpu->samplers[type];
    if (now >> EPOCH_BITS != sampler->epoch)
        begin_epoch(sampler, now >> EPOCH_BITS, cpu->stack_shift, type);
    return sampler;
}

static __always_inline enum choice choose(struct cpu_state *cpu, const struct amounts *amounts, __u32 type)
{
    struct sampler *sampler = sampler_at(cpu, type, amounts->end);
    if (amounts->ns >= sampler->slow_ns) {
        count_slow(sampler, type);
        return IS_SLOW;
    }

    sampler->count++;
    sampler->total_ns += amounts->ns;
    sampler->countdown_ns -= (__s64)amounts->ns;
    __u32 bit = source_bit(amounts, type);
    if (sampler->countdown_ns <= 0) {
        count_draw(sampler, type);
        cpu->current.sampled_sources |= bit;
        return IS_DRAWN;
    }
    if (!(cpu->current.sampled_sources & bit) && sampler->extra < scaled_budget(EXTRA_BUDGET, sampler->shift) &&
        bpf_get_prandom_u32() % EXTRA_ODDS == 0) {
        sampler->extra++;
        cpu->current.sampled_sources |= bit;
        return IS_EXTRA;
    }
    sampler->carried_ns += amounts->ns;
    return IS_SUMMED;
}

static __always_inline void describe(struct cpu_state *cpu, struct stacked_interval *interval, enum choice choice,
                                     const struct amounts *amounts, __u32 type)
{
    interval->who = cpu->current;
    interval->amounts = *amounts;
    interval->choice = choice;
    interval->carried_ns = choice == IS_DRAWN ? cpu->samplers[type].carried_ns : 0;
    cpu->samplers[type].carried_ns -= interval->carried_ns;
}

/* So each sum lies wholly before the sample that gives it its stack. One of running time alone needs none. */
static __noinline void close_sum_before(struct cpu_state *cpu, const struct stacked_interval *interval)
{
    struct entry *sum = interval->choice != IS_SLOW ? find_sum(cpu, &interval->who, &interval->amounts) : NULL;
    if (sum && sum->count)
        sum->is_closed = true;
}

/* In a frame of its own, since a chain of calls may use only 512 bytes of stack. If the ring is full, only the stack is
 * lost. */
static __noinline void send_interrupt(void *context, struct cpu_state *cpu, const struct amounts *amounts,
                                      enum choice choice, __u64 name)
{
    struct stacked_interval interval = {0};
    if (amounts->type == ENTRY_SOFTIRQ)
        describe(cpu, &interval, choice, amounts, ENTRY_SOFTIRQ);
    else
        describe(cpu, &interval, choice, amounts, ENTRY_HARDIRQ);
    if (name)
        bpf_probe_read_kernel_str(interval.name, sizeof(interval.name), (const void *)name);
    if (send_with_stack(context, &interval.dump, sizeof(interval), 0))
        close_sum_before(cpu, &interval);
    else
        add_rarely(&interval.who, &interval.amounts, name);
}

static __always_inline void take_interrupt(void *context, struct cpu_state *cpu, const struct amounts *amounts,
                                           __u32 type, __u64 name)
{
    enum choice choice = choose(cpu, amounts, type);
    if (choice == IS_SUMMED)
        add_to_sum(cpu, &cpu->current, amounts, name);
    else
        send_interrupt(context, cpu, amounts, choice, name);
}
