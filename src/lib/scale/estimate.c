#include "scale/estimate.h"

#include "base/statistics.h"
#include "model/error.h"

#include <errno.h>
#include <math.h>

#define TOLERATED_EXCESS 0.05

void estimate_deinit(struct estimate *estimate)
{
    array_deinit(&estimate->draws);
}

struct draw *estimate_propose(struct estimate *estimate, const struct event *event, struct sampled_thread *thread,
                              unsigned vector)
{
    struct draw *draw = array_append(&estimate->draws, sizeof(*draw));
    if (!draw)
        return NULL;
    draw->planned = (struct planned_span){
        .ordinal = event->ordinal,
        .sample_time = event->place.time,
        .has_stack = event->info->has_stack,
        .span = {.type = SPAN_SAMPLE,
                 .place = {event->place.time, event->place.pid, event->tid, event->place.cpu},
                 .thread = thread->tracked},
    };
    draw->thread = thread;
    draw->vector = vector;
    return draw;
}

struct draw *estimate_at(const struct estimate *estimate, size_t index)
{
    return index < estimate->draws.count ? (struct draw *)estimate->draws.items + index : NULL;
}

double estimate_total_ns(const struct estimate *estimate)
{
    double total_ns = 0;
    for (unsigned vector = 0; vector < OTHER_VECTOR; vector++)
        total_ns += estimate->vectors[vector].total_ns;
    return total_ns;
}

void estimate_widen(struct estimate *estimate, double missed_share)
{
    for (unsigned vector = 0; vector < VECTOR_SLOTS; vector++)
        estimate->vectors[vector].error_ns += missed_share * estimate->vectors[vector].total_ns;
}

double estimate_error_ns(const struct estimate *estimate)
{
    struct error_sum sum = {0};
    for (unsigned vector = 0; vector < OTHER_VECTOR; vector++)
        error_add_shared(&sum, estimate->vectors[vector].error_ns);
    return error_bound(sum);
}

struct cpu_load {
    uint64_t key;
    struct tally charges;
};

struct excess {
    double span_ns;
    double ns;
};

static void add_cpu_excess(void *context, void *entry)
{
    struct excess *excess = context;
    const struct tally *charges = &((struct cpu_load *)entry)->charges;
    double slack_ns = Z_95 * tally_deviation(charges, charges->count) + charges->max;
    excess->ns += fmax(0, charges->sum - slack_ns - excess->span_ns);
}

static double take_thread_excess(struct sampled_threads *threads)
{
    double excess_ns = 0;
    for (struct sampled_thread *thread = threads->newest; thread; thread = thread->older) {
        double slack_ns = Z_95 * sqrt(thread->charged_squares);
        excess_ns += fmax(0, thread->charged_ns - slack_ns -
                                 (double)thread_run_ns(threads->tracker, thread->tracked, threads->tracker->end));
        thread->charged_ns = thread->charged_squares = 0;
    }
    return excess_ns;
}

int estimate_check_run_time(struct estimate *estimate, struct sampled_threads *threads)
{
    struct table cpus;
    table_init(&cpus, sizeof(uint64_t), sizeof(struct cpu_load));
    const struct draw *draw;
    for (size_t i = 0; (draw = estimate_at(estimate, i)); i++) {
        const struct span *span = &draw->planned.span;
        if (span->delays_thread) {
            draw->thread->charged_ns += draw->ns;
            draw->thread->charged_squares += draw->ns * draw->ns;
        }
        if (span->place.cpu == OFFCPU_UNKNOWN_CPU)
            continue;
        struct cpu_load *cpu = table_obtain(&cpus, &(uint64_t){span->place.cpu});
        if (!cpu)
            break;
        tally_add(&cpu->charges, draw->ns);
    }

    struct excess of_cpus = {(double)(threads->tracker->end - threads->tracker->start), 0};
    table_visit(&cpus, add_cpu_excess, &of_cpus);
    table_deinit(&cpus, NULL);
    if (fmax(of_cpus.ns, take_thread_excess(threads)) > TOLERATED_EXCESS * estimate_total_ns(estimate))
        estimate->flaws |= FLAW_EXCEEDS_RUN_TIME;
    return draw ? -ENOMEM : 0;
}
