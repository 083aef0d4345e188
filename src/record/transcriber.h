/* Turns what the collector passes on into the records of the file. */
#pragma once

#include "bpf/collector.h"
#include "record/machinetotals.h"
#include "record/tasks.h"

/* Set the first five, and zero the rest. */
struct transcriber {
    const struct program *program;
    struct writer *writer;
    uint64_t status_flags;
    uint64_t slow_ns;
    struct tasks tasks;

    struct machine_totals machine;
    uint64_t misses;

    uint64_t softirq_ns;

    uint64_t lost_records;
    uint64_t lost_threads;
    uint64_t lost_samples; /* of perf's rings. Their intervals went into the sums. */
};

void transcriber_deinit(struct transcriber *transcriber);

/* The targets that exist before the start. */
void transcribe_threads(struct transcriber *transcriber);
/* For collector_drain() */
void transcribe(void *context, const struct collected *collected);
/* The machine's softirqs and the losses up to `now`, in records of the time `time`. */
void transcribe_totals(struct transcriber *transcriber, uint64_t time, uint64_t now, bool is_last);
/* The stretches that were open when the recording ended. */
void transcribe_open_times(struct transcriber *transcriber);
