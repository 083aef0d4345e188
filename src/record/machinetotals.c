#include "record/machinetotals.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define STEAL_COLUMN 8

struct written_cpu {
    uint64_t cpu;
    uint64_t counts[VECTOR_COUNT];
    uint64_t ns[VECTOR_COUNT];
    uint64_t counters[MACHINE_COUNTER_COUNT];
    uint64_t lost_entries;
    bool has_steal_time;
};

static struct written_cpu *obtain_cpu(struct machine_totals *totals, uint64_t cpu)
{
    return TABLE_OBTAIN(&totals->cpus, struct written_cpu, &cpu);
}

void read_steal_time(struct machine_totals *totals, const struct program *program)
{
    FILE *file = fopen("/proc/stat", "re");
    for (char line[512]; file && fgets(line, sizeof(line), file) && strncmp(line, "cpu", strlen("cpu")) == 0;) {
        char *rest = line + strlen("cpu");
        unsigned long cpu = *rest == ' ' ? program->cpu_count : strtoul(rest, &rest, 10);
        uint64_t ticks = 0;
        for (int column = 0; column < STEAL_COLUMN; column++)
            ticks = strtoull(rest, &rest, 10);
        struct written_cpu *written = cpu < program->cpu_count ? obtain_cpu(totals, cpu) : NULL;
        if (!written)
            continue;
        uint64_t ns = ticks * (1000000000 / (uint64_t)sysconf(_SC_CLK_TCK));
        program->cpus[cpu].counters[MACHINE_STEAL_NS] = ns;
        /* It counts from the boot, and can fall when the machine is moved to another host. */
        if (!written->has_steal_time || ns < written->counters[MACHINE_STEAL_NS])
            written->counters[MACHINE_STEAL_NS] = ns;
        written->has_steal_time = true;
    }
    if (file)
        fclose(file);
}

static uint64_t take_rise(const __u64 *counter, uint64_t *written)
{
    uint64_t rise = __atomic_load_n(counter, __ATOMIC_RELAXED) - *written;
    *written += rise;
    return rise;
}

static void write_rise(const struct transcript *transcript, const struct offcpu_place *place,
                       const struct own_record *record)
{
    if (record->values[OWN_COUNT] || record->values[OWN_NS])
        transcript->take_sample(transcript->context,
                                &(struct own_sample){*place, OWN_EVENT_SUM, record->values[OWN_NS], .record = *record});
}

uint64_t transcribe_machine(struct machine_totals *totals, const struct program *program,
                            const struct transcript *transcript, uint64_t time, uint64_t now)
{
    const struct own_record blank = {{[OWN_START] = totals->time ? totals->time : now, [OWN_END] = now}, .name = ""};
    uint64_t all_lost = 0;
    for (unsigned cpu = 0; cpu < program->cpu_count; cpu++) {
        const struct cpu_state *state = &program->cpus[cpu];
        const struct offcpu_place place = {time, -1, -1, cpu};
        struct written_cpu *written = obtain_cpu(totals, cpu);
        if (!written) {
            totals->out_of_memory = true;
            break;
        }
        for (unsigned vector = 0; vector < VECTOR_COUNT; vector++) {
            struct own_record record = blank;
            record.values[OWN_KIND] = OWN_KIND_MACHINE;
            record.values[OWN_VECTOR] = vector;
            record.values[OWN_COUNT] = take_rise(&state->machine[vector].count, &written->counts[vector]);
            record.values[OWN_NS] = take_rise(&state->machine[vector].ns, &written->ns[vector]);
            totals->softirq_ns += record.values[OWN_NS];
            write_rise(transcript, &place, &record);
        }
        for (enum machine_counter counter = 0; counter < MACHINE_COUNTER_COUNT; counter++) {
            struct own_record record = blank;
            record.values[OWN_KIND] = OWN_KIND_COUNTER;
            record.values[counter < MACHINE_FIRST_COUNT ? OWN_NS : OWN_COUNT] =
                take_rise(&state->counters[counter], &written->counters[counter]);
            record.name = own_counter_name(counter);
            record.name_length = strlen(record.name);

            write_rise(transcript, &place, &record);
        }
        uint64_t lost = take_rise(&state->lost_entries, &written->lost_entries);
        if (lost)
            transcript->take_loss(transcript->context, &place, lost);
        all_lost += lost;
    }
    totals->time = now;
    return all_lost;
}
