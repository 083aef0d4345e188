/* The softirq time of the whole machine, by CPU. */
#include "output/sections.h"

#include <inttypes.h>

#define MAX_CPUS_SHOWN 8
/* With fewer, the bound on a share is above 20%. */
#define MIN_NETFILTER_TICKS 20

struct columns {
    bool has_polls;
    bool has_netfilter;
    bool has_steal;
};

static void add_cpu(struct grid *grid, const char *label, const struct machine_figures *figures, struct columns columns)
{
    struct cell *cell = grid_add(grid, 0, label)->cells;
    *cell++ = duration_cell((double)figures->softirq_ns);
    *cell++ = duration_cell((double)figures->paid_ns);
    *cell++ = figures->softirq_ns ? cell_of("%.1f%%", 100 * (double)figures->paid_ns / (double)figures->softirq_ns)
                                  : cell_of("-");
    *cell++ = duration_cell((double)figures->vectors[NET_RX].ns);
    if (columns.has_netfilter)
        *cell++ = figures->counters[MACHINE_NET_RX_TICKS] >= MIN_NETFILTER_TICKS
                      ? cell_of("%.0f%%", 100 * machine_netfilter_share(figures))
                      : cell_of("?");
    if (columns.has_polls)
        *cell++ = duration_cell((double)figures->counters[MACHINE_POLL_NS]);
    if (columns.has_steal)
        *cell++ = rough_duration_cell((double)figures->counters[MACHINE_STEAL_NS]);
}

static void add_heading(struct grid *grid, struct columns columns)
{
    const char *titles[MAX_COLUMNS] = {"CPU", "Total", "Recorded threads", "Share", "NET_RX"};
    const char **title = &titles[5];
    if (columns.has_netfilter)
        *title++ = "in firewall";
    if (columns.has_polls)
        *title++ = "Polling";
    if (columns.has_steal)
        *title++ = "Stolen";
    grid_add_heading(grid, titles);
}

bool is_among_busiest(const struct machine_figures *cpu, const struct array *cpus, size_t count)
{
    size_t rank = 0;
    ARRAY_FOR_EACH (const struct machine_figures, other, cpus) {
        rank += other->softirq_ns > cpu->softirq_ns || (other->softirq_ns == cpu->softirq_ns && other < cpu);
        if (rank == count)
            return false;
    }
    return true;
}

bool print_machine(struct page *page, const struct summary *summary)
{
    const struct machine_summary *machine = &summary->machine;
    if (!machine->is_known || !machine->cpus.count || !(summary->aggregate->request.kinds & 1U << OFFCPU_SOFTIRQ))
        return true;
    const uint64_t *counters = machine->total.counters;
    const struct columns columns = {counters[MACHINE_POLLS], counters[MACHINE_NETFILTER_TICKS], machine->has_counters};
    print_title(page, "The machine's softirq time, and how much of it fell on the recorded threads (%s%s)",
                method_cell(machine->method, machine->error_ns, machine->error_ns ? machine->total.softirq_ns : 0).text,
                machine->is_lower_bound ? ", at least" : "");
    struct grid grid = {0};
    add_heading(&grid, columns);
    size_t hidden_count = 0;
    ARRAY_FOR_EACH (const struct machine_figures, cpu, &machine->cpus) {
        if (page->max_threads && !is_among_busiest(cpu, &machine->cpus, MAX_CPUS_SHOWN))
            hidden_count++;
        else
            add_cpu(&grid, cpu->cpu == OFFCPU_UNKNOWN_CPU ? "?" : count_cell(cpu->cpu).text, cpu, columns);
    }
    if (machine->cpus.count > 1)
        add_cpu(&grid, "all", &machine->total, columns);
    if (hidden_count)
        grid_add(&grid, 0, cell_of("(%zu more; -E 0 shows all)", hidden_count).text);
    bool printed = grid_print(&grid, page);
    fprintf(page->out, "  NET_RX: receiving packets%s%s\n",
            columns.has_polls ? ".  Polling: the same outside softirqs" : "",
            columns.has_steal ? ".  Stolen: taken by the hypervisor" : "");
    return printed;
}
