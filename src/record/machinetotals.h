/* Tells how far each CPU's softirqs, counters and losses have risen. */
#pragma once

#include "base/table.h"
#include "bpf/program.h"
#include "record/transcript.h"

/* As far as they have been written. A zeroed one is empty. */
struct machine_totals {
    struct table cpus;
    uint64_t time;
    uint64_t softirq_ns;
    bool out_of_memory;
};

/* The rises up to `now`, in records of the time `time`. Returns the number of entries that the logs have lost. */
uint64_t transcribe_machine(struct machine_totals *totals, const struct program *program,
                            const struct transcript *transcript, uint64_t time, uint64_t now);
/* The kernel's program leaves this counter to us. Call it before the first totals, and before later ones at will. */
void read_steal_time(struct machine_totals *totals, const struct program *program);
