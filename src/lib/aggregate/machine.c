#include "aggregate/machine.h"

#include "aggregate/filter.h"

#include <math.h>
#include <string.h>

/* The last window can be of any length. */
#define SHORTEST_WINDOW_NS 50000000

static void add_to_window(struct machine *machine, const struct span *span)
{
    struct window *window = &machine->window;
    if (span->end != window->end) {
        if (window->end - window->start >= SHORTEST_WINDOW_NS)
            tally_add(&machine->rates, 1e9 * (double)window->ns / (double)(window->end - window->start));
        *window = (struct window){span->place.time, span->end, 0};
    }
    saturating_add(&window->ns, span->net_ns);
}

static void add_counted(struct machine *machine, struct machine_cpu *cpu, const struct span *span,
                        const struct span_request *request)
{
    uint64_t vector = span->sum->vector;
    uint64_t count = part_in_range(span, span->count, request);
    uint64_t ns = part_in_range(span, span->net_ns, request);
    if (vector < FIRST_COUNTER) {
        saturating_add(&cpu->counted[vector].count, count);
        saturating_add(&cpu->counted[vector].ns, ns);
    } else {
        saturating_add(&cpu->counters[vector - FIRST_COUNTER],
                       vector - FIRST_COUNTER < MACHINE_FIRST_COUNT ? ns : count);
    }
    if (ns && (vector < FIRST_COUNTER || vector == FIRST_COUNTER + MACHINE_POLL_NS))
        add_to_window(machine, span);
}

/* NAMED_VECTORS for a row that stands for several. */
static size_t vector_of(struct machine *machine, const struct offcpu_row *row)
{
    if (row != machine->latest_row) {
        machine->latest_row = row;
        machine->latest_vector = 0;
        while (vector_name(machine->latest_vector) && strcmp(vector_name(machine->latest_vector), row->name) != 0)
            machine->latest_vector++;
    }
    return machine->latest_vector;
}

bool machine_add(struct machine *machine, const struct span *span, bool passes, const struct span_request *request)
{
    if (!machine->latest_cpu || machine->latest_cpu->cpu != span->place.cpu)
        machine->latest_cpu = TABLE_OBTAIN(&machine->cpus, struct machine_cpu, &(uint64_t){span->place.cpu});
    struct machine_cpu *cpu = machine->latest_cpu;
    if (!cpu)
        return false;
    if (span->feeds & FEEDS_MACHINE) {
        add_counted(machine, cpu, span, request);
    } else if (span->feeds & FEEDS_MODES) {
        saturating_add(&cpu->target_ticks,
                       passes && span->thread->tid > 0 && !span->thread->serves_interrupts ? span->net_ns : 0);
    } else {
        uint64_t ns = net_in_range(span, request);
        size_t vector = vector_of(machine, span->row);
        saturating_add(&cpu->traced[vector].count, ns ? span->count : 0);
        saturating_add(&cpu->traced[vector].ns, ns);
        saturating_add(&cpu->paid_ns, passes && span->delays_thread ? ns : 0);
        saturating_add(&machine->passing_ns[vector], passes ? span->net_ns : 0);
    }
    return true;
}

uint64_t machine_steal_ns(const struct machine *machine, uint32_t cpu_number)
{
    const struct machine_cpu *cpu = table_find(&machine->cpus, &(uint64_t){cpu_number});
    return cpu ? cpu->counters[MACHINE_STEAL_NS] : 0;
}

static struct machine_figures figures_of(const struct machine_cpu *cpu, const struct coverage *coverage,
                                         bool counts_targets)
{
    struct machine_figures figures = {
        .cpu = (uint32_t)cpu->cpu,
        .softirq_ns = cpu->counters[MACHINE_POLL_NS],
        .paid_ns = saturating_sum(cpu->paid_ns, counts_targets ? cpu->counters[MACHINE_TARGETS_POLL_NS] : 0),
        .target_ticks = cpu->target_ticks,
    };
    memcpy(figures.vectors, coverage->has_sums ? cpu->counted : cpu->traced, sizeof(figures.vectors));
    memcpy(figures.counters, cpu->counters, sizeof(figures.counters));
    for (size_t vector = 0; vector < MACHINE_VECTORS; vector++)
        saturating_add(&figures.softirq_ns, figures.vectors[vector].ns);
    /* A time range cuts through the two at different places. */
    figures.paid_ns = at_most(figures.paid_ns, figures.softirq_ns);
    return figures;
}

static void add_figures(struct machine_figures *sum, const struct machine_figures *figures)
{
    for (size_t vector = 0; vector < MACHINE_VECTORS; vector++) {
        saturating_add(&sum->vectors[vector].count, figures->vectors[vector].count);
        saturating_add(&sum->vectors[vector].ns, figures->vectors[vector].ns);
    }
    for (size_t counter = 0; counter < MACHINE_COUNTER_COUNT; counter++)
        saturating_add(&sum->counters[counter], figures->counters[counter]);
    saturating_add(&sum->softirq_ns, figures->softirq_ns);
    saturating_add(&sum->paid_ns, figures->paid_ns);
    saturating_add(&sum->target_ticks, figures->target_ticks);
}

static int compare_cpus(const void *first, const void *second)
{
    return COMPARE(((const struct machine_figures *)first)->cpu, ((const struct machine_figures *)second)->cpu);
}

static double rate_error_of(const struct tally *rates)
{
    if (rates->count < 2)
        return NAN;
    return student_95(rates->count - 1) * tally_deviation(rates, rates->count) /
           sqrt(rates->count * (rates->count - 1));
}

bool machine_summarize(struct machine_summary *summary, const struct machine *machine, const struct coverage *coverage,
                       const struct row_totals *totals, const struct offcpu_query *query)
{
    bool is_traced = coverage->has_all_threads && !coverage->misses_cpus && totals->has_kind[OFFCPU_SOFTIRQ];
    *summary = (struct machine_summary){.is_known = coverage->has_sums || is_traced,
                                        .has_counters = coverage->has_sums,
                                        .rate_error = rate_error_of(&machine->rates)};
    /* Ksoftirqd and NAPI threads are among all threads. */
    summary->counts_targets = coverage->has_sums && !coverage->has_all_threads && !query->tids.count &&
                              !query->pids.count && !filters_more_than_threads_and_time(query);
    TABLE_FOR_EACH (const struct machine_cpu, cpu, &machine->cpus) {
        struct machine_figures *figures = array_append(&summary->cpus, sizeof(*figures));
        if (!figures)
            return false;
        *figures = figures_of(cpu, coverage, summary->counts_targets);
        add_figures(&summary->total, figures);
    }
    array_sort(&summary->cpus, sizeof(struct machine_figures), compare_cpus);

    if (coverage->has_sums) {
        /* A time range cuts through windows, which are a fifth of a second long. */
        summary->method = query->from || query->to ? OFFCPU_ESTIMATED : OFFCPU_MEASURED;
        summary->is_lower_bound =
            summary->total.counters[MACHINE_UNTIMED_POLLS] > summary->total.counters[MACHINE_PACKETS] / 100;
    } else {
        summary->method = totals->softirq_method;
        summary->error_ns = totals->softirq_error_ns;
        summary->is_lower_bound = totals->lacks_time[OFFCPU_SOFTIRQ] || coverage->lacks_records;
    }
    return true;
}
