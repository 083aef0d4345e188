#include "scale/estimate.h"

#include "scale/statistics.h"

#include <errno.h>
#include <math.h>

#define TOLERATED_EXCESS 0.05

void estimate_deinit(struct estimate *estimate)
{
    array_deinit(&estimate->proposals);
}

struct proposal *estimate_propose(struct estimate *estimate, const struct step *step, struct life *life,
                                  unsigned vector)
{
    struct proposal *proposal = array_append(&estimate->proposals, sizeof(*proposal));
    if (!proposal)
        return NULL;
    proposal->planned = (struct planned_charge){
        .ordinal = step->ordinal,
        .sample_time = step->place.time,
        .has_stack = step->source->has_stack,
        .charge.place = {step->place.time, step->place.pid, step->tid, step->place.cpu},
    };
    proposal->life = life;
    proposal->vector = vector;
    return proposal;
}

struct proposal *estimate_at(const struct estimate *estimate, size_t index)
{
    return index < estimate->proposals.count ? (struct proposal *)estimate->proposals.items + index : NULL;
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
    double error_ns = 0;
    for (unsigned vector = 0; vector < OTHER_VECTOR; vector++)
        error_ns = hypot(error_ns, estimate->vectors[vector].error_ns);
    return error_ns;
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

static double take_thread_excess(struct lives *lives)
{
    double excess_ns = 0;
    for (struct life *life = lives->newest; life; life = life->older) {
        double slack_ns = Z_95 * sqrt(life->charged_squares);
        excess_ns += fmax(0, life->charged_ns - slack_ns - (double)life_ran_ns(life, lives->end));
        life->charged_ns = life->charged_squares = 0;
    }
    return excess_ns;
}

int estimate_check_run_time(struct estimate *estimate, struct lives *lives)
{
    struct table cpus;
    table_init(&cpus, sizeof(uint64_t), sizeof(struct cpu_load));
    const struct proposal *proposal;
    for (size_t i = 0; (proposal = estimate_at(estimate, i)); i++) {
        const struct charge *charge = &proposal->planned.charge;
        if (charge->delays_thread) {
            proposal->life->charged_ns += proposal->ns;
            proposal->life->charged_squares += proposal->ns * proposal->ns;
        }
        if (charge->place.cpu == OFFCPU_UNKNOWN_CPU)
            continue;
        struct cpu_load *cpu = table_obtain(&cpus, &(uint64_t){charge->place.cpu});
        if (!cpu)
            break;
        tally_add(&cpu->charges, proposal->ns);
    }

    struct excess of_cpus = {(double)(lives->end - lives->start), 0};
    table_visit(&cpus, add_cpu_excess, &of_cpus);
    table_deinit(&cpus, NULL);
    if (fmax(of_cpus.ns, take_thread_excess(lives)) > TOLERATED_EXCESS * estimate_total_ns(estimate))
        estimate->flaws |= FLAW_EXCEEDS_RUN_TIME;
    return proposal ? -ENOMEM : 0;
}
