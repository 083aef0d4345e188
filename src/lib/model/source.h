/* What a consumer asks of a source of spans, and what the source declares at its end. */
#pragma once

#include "model/kinds.h"
#include "model/rows.h"

/* Names are costly, so a source finds only those that are wanted. */
struct span_request {
    unsigned kinds;
    unsigned kinds_with_stacks; /* these must feed FEEDS_STACKS */
    bool wants_callers;
    bool wants_frames;
    bool wants_kernel_frames;
    bool wants_lock_symbols;
    bool wants_handlers;
    /* Intervals that feed the threads' times are cut at these. */
    uint64_t from;
    uint64_t to;
};

struct coverage {
    const char *source; /* "bpf", "perf" or "ftrace" */
    const struct rows *rows;
    uint64_t start;
    uint64_t end;
    bool measures_kind[KIND_COUNT]; /* so a kind without rows had no interval */
    bool lacks_records;
    bool has_switches;
    bool has_wait_reasons;
    bool has_machine;
    bool misses_cpus;
    bool has_all_threads;         /* of the recorded CPUs */
    bool measures_recording_cost; /* measured softirqs include the recorder's own work */
    bool samples_lack_counts;
    uint64_t mean_sample_ns;                /* of a SPAN_SAMPLE */
    uint64_t longest_hidden_ns[KIND_COUNT]; /* no interval that is only in a sum is longer */
    const uint64_t *quality;                /* for each offcpu_reason */
};
