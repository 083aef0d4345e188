#include "scale/estimate.h"

#include "base/statistics.h"
#include "model/error.h"

#include <errno.h>
#include <math.h>

#define TOLERATED_EXCESS 0.05

struct draw *estimate_add_draw(struct estimate *estimate, const struct event *event, struct sampled_thread *thread,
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
    return array_at(&estimate->draws, index, sizeof(struct draw));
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

static double take_thread_excess(struct sampled_threads *threads)
{
    double excess_ns = 0;
    TABLE_FOR_EACH (struct sampled_thread, thread, &threads->by_index) {
        double slack_ns = Z_95 * sqrt(thread->charged_squares);
        excess_ns += fmax(0, thread->charged_ns - slack_ns -
                                 (double)thread_run_ns(threads->tracker, thread->tracked, threads->tracker->end));
        thread->charged_ns = thread->charged_squares = 0;
    }
    return excess_ns;
}

int estimate_check_run_time(struct estimate *estimate, struct sampled_threads *threads)
{
    struct table cpus = {0};
    bool out_of_memory = false;
    ARRAY_FOR_EACH (struct draw, draw, &estimate->draws) {
        const struct span *span = &draw->planned.span;
        if (span->delays_thread) {
            draw->thread->charged_ns += draw->ns;
            draw->thread->charged_squares += draw->ns * draw->ns;
        }
        if (span->place.cpu == OFFCPU_UNKNOWN_CPU)
            continue;
        struct cpu_load *cpu = TABLE_OBTAIN(&cpus, struct cpu_load, &(uint64_t){span->place.cpu});
        out_of_memory |= !cpu;
        if (cpu)
            tally_add(&cpu->charges, draw->ns);
    }

    double cpu_excess_ns = 0;
    TABLE_FOR_EACH (const struct cpu_load, cpu, &cpus) {
        double slack_ns = Z_95 * tally_deviation(&cpu->charges, cpu->charges.count) + cpu->charges.max;
        cpu_excess_ns +=
            fmax(0, cpu->charges.sum - slack_ns - (double)(threads->tracker->end - threads->tracker->start));
    }
    table_deinit(&cpus);
    if (fmax(cpu_excess_ns, take_thread_excess(threads)) > TOLERATED_EXCESS * estimate_total_ns(estimate))
        estimate->flaws |= FLAW_EXCEEDS_RUN_TIME;
    return out_of_memory ? -ENOMEM : 0;
}
