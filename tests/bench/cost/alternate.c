/*
 * Usage: alternate SECONDS LOAD-PID NAME=PID[,PID]...
 *
 * Switches each tracer on and off under one running load, whose work is its calls that write. A machine's speed drifts
 * by more than a tracer costs, but hardly within a tenth of a second. So each phase with a tracer is compared with the
 * two beside it, which have none. The last two rows are controls: the first tracer's hooks with empty programs, and
 * nothing at all. It ends early once each interval is narrower than 1%.
 */
#include "base/statistics.h"
#include "os/clock.h"
#include "tracers.h"

#include <bpf/bpf.h>
#include <err.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MAX_TRACERS 8
#define SETTLE_US 5000
#define PHASE_US 30000
#define STEADY_S 2
#define FEWEST_PHASES 30
#define WANTED_WIDTH 0.01
/* Rarer hooks are not listed. */
#define FEWEST_RUNS 0.01

struct contender {
    struct tracer tracer;
    struct array ratios;
    double cpu_share;
};

static const char *load;

static double work_done(void)
{
    char path[64];
    char text[512] = "";
    snprintf(path, sizeof(path), "/proc/%s/io", load);
    FILE *file = fopen(path, "re");
    const char *line = file && fread(text, 1, sizeof(text) - 1, file) ? strstr(text, "syscw:") : NULL;
    if (!line)
        err(1, "%s", path);
    fclose(file);
    return strtod(line + strlen("syscw:"), NULL);
}

static double rate_of_work(void)
{
    usleep(SETTLE_US);
    double work = work_done();
    uint64_t start = monotonic_ns();
    usleep(PHASE_US);
    return (work_done() - work) * 1e9 / (double)(monotonic_ns() - start);
}

/* The median for a `side` of 0, and for -1 and 1 the ranks between which it lies with 95% */
static double kept(struct contender *contender, int side)
{
    values_sort(&contender->ratios);
    double margin = fmin(Z_95 / 2 / sqrt((double)contender->ratios.count), 0.5);
    return values_quantile(&contender->ratios, 0.5 + side * margin);
}

static bool are_sharp(struct contender *contenders, size_t count)
{
    for (struct contender *each = contenders; each < contenders + count; each++) {
        if (each->ratios.count < FEWEST_PHASES || kept(each, 1) - kept(each, -1) > WANTED_WIDTH)
            return false;
    }
    return true;
}

static void alternate(struct contender *contenders, size_t count, double seconds, struct array *free_rates)
{
    double before = rate_of_work();
    for (uint64_t end = monotonic_ns() + (uint64_t)(seconds * 1e9);
         monotonic_ns() < end && !are_sharp(contenders, count);) {
        for (struct contender *each = contenders; each < contenders + count; each++) {
            tracer_switch_on(&each->tracer);
            double rate = rate_of_work();
            tracer_switch_off(&each->tracer);
            double after = rate_of_work();
            if (before + after > 0)
                values_add(&each->ratios, 2 * rate / (before + after));
            values_add(free_rates, before = after);
        }
    }
}

/* In one stretch, since it does some work only a few times a second. */
static double steady_cpu_share(struct tracer *tracer)
{
    if (!tracer->pids.count)
        return 0;
    tracer_switch_on(tracer);
    sleep(1);
    uint64_t before = tracer_cpu_ns(tracer);
    sleep(STEADY_S);
    double share = (double)(tracer_cpu_ns(tracer) - before) / 1e9 / STEADY_S;
    tracer_switch_off(tracer);
    return share;
}

static void print_row(struct contender *contender)
{
    printf("  %-26s %.3f  %.3f-%.3f  %6zu  %5.1f%%\n", contender->tracer.name, kept(contender, 0), kept(contender, -1),
           kept(contender, 1), contender->ratios.count, 100 * contender->cpu_share);
}

/* The kernel's statistics time each run. Returns the work done meanwhile. */
static double time_programs(struct tracer *tracer)
{
    tracer_switch_on(tracer);
    usleep(PHASE_US);
    double before = work_done();
    int statistics = bpf_enable_stats(BPF_STATS_RUN_TIME);
    sleep(1);
    close(statistics);
    double work = work_done() - before;
    tracer_switch_off(tracer);
    return work;
}

/* An empty program's time is that of the timing itself. It also counts the runs, since hooks can share a program. */
static void print_hooks(struct tracer *tracer, struct tracer *empty)
{
    time_programs(tracer);
    double work = time_programs(empty);
    printf("  %-26s Runs  ns each  ns a write\n", "Hook");
    for (size_t i = 0; i < tracer->hooks.count; i++) {
        const struct hook *hook = array_at(&tracer->hooks, i, sizeof(*hook));
        const struct bpf_prog_info own = info_of_program(hook->program);
        const struct bpf_prog_info idle =
            info_of_program(((const struct hook *)array_at(&empty->hooks, i, sizeof(*hook)))->program);
        double runs = (double)idle.run_cnt / work;
        double ns = (double)own.run_time_ns / (double)own.run_cnt - (double)idle.run_time_ns / (double)idle.run_cnt;
        if (runs >= FEWEST_RUNS)
            printf("  %-26s %4.2f  %7.0f  %10.0f\n", hook->tracepoint, runs, ns, runs * ns);
    }
}

int main(int argc, char **argv)
{
    static struct contender contenders[MAX_TRACERS + 2];
    if (argc < 4 || argc > 3 + MAX_TRACERS)
        errx(2, "usage: alternate SECONDS LOAD-PID NAME=PID[,PID]...");
    load = argv[2];
    size_t count = 0;
    for (char **operand = argv + 3; *operand; operand++) {
        struct tracer *tracer = &contenders[count++].tracer;
        tracer->name = strsep(operand, "=");
        while (*operand)
            tracer_add_process(tracer, (int)strtol(strsep(operand, ","), NULL, 10));
    }
    struct tracer *empty = &contenders[count++].tracer;
    empty->name = "empty programs";
    tracer_imitate(empty, &contenders->tracer);
    contenders[count++].tracer.name = "nothing";

    struct array free_rates = {0};
    alternate(contenders, count, strtod(argv[1], NULL), &free_rates);
    values_sort(&free_rates);
    printf("%.0f writes a second\n", values_quantile(&free_rates, 0.5));
    array_deinit(&free_rates);
    printf("  %-26s Kept   95%%          Phases  Own CPU\n", "Tracer");
    for (size_t i = 0; i < count; i++) {
        contenders[i].cpu_share = steady_cpu_share(&contenders[i].tracer);
        print_row(&contenders[i]);
    }
    print_hooks(&contenders->tracer, empty);
    return 0;
}
