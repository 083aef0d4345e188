/* Estimates unmeasured softirq time by each method that the recording allows, and makes the best one the plan. */
#pragma once

#include "scale/clock.h"
#include "scale/ordinals.h"
#include "scale/pairs.h"

#define NO_EVENT SIZE_MAX

struct scaler {
    const struct family *family; /* NULL without softirq tracepoints */
    const struct pairer *full_pairer;
    struct sampled_threads threads;

    /* `hotspot-softirq record` enables sched_process_exit only while it thins, to show the threads that end then. */
    size_t thinned_exit_event;
    uint64_t thinned_exits;

    bool has_costly_samples; /* perf takes a microsecond for one, and ftrace a tenth of that */
    bool uses_pairs;
    bool uses_ordinals;
    bool uses_clock;
    struct pairs pairs;
    struct ordinals ordinals;
    struct clock clock;

    /* Results */
    bool is_needed;             /* some softirqs may not have been measured */
    struct estimate *of_events; /* from the thinned tracepoints, or NULL */
    struct estimate *chosen;    /* NULL if there is no honest figure */
    double measured_ns;
    double clock_in_measured_ns;
    bool clock_disputes_measured;
    unsigned unreported_vectors; /* a bit for each in which the clock found softirqs that no tracepoint reported */
};

/* The struct must not move afterwards. */
void scaler_init(struct scaler *scaler, const struct offcpu_recording *recording, const struct catalog *catalog,
                 const struct pairer *full_pairer, const struct rows *rows);
void scaler_deinit(struct scaler *scaler);

/* To be called after the full pairer has taken the event. */
int scaler_event(struct scaler *scaler, const struct event *event);
/* The softirq rows hold what was measured. */
int scaler_estimate(struct scaler *scaler, const struct rows *rows);
/* Adds the best estimate to those rows. */
int scaler_decide(struct scaler *scaler, bool clock_was_throttled, bool lacks_records, struct rows *rows,
                  struct plan *plan);
