/* Checks the tracepoints' figures against the clock samples, which see the same time in another way. */
#pragma once

#include "scale/scaler.h"

bool has_usable_clock(const struct scaler *scaler);

/* Marks the rows whose measured time is much of it the recorder's. */
void check_measured_against_clock(struct scaler *scaler, const struct rows *rows);
/* A bit for each vector in which the clock found softirqs, although every one should have been measured. */
unsigned find_unreported_vectors(const struct scaler *scaler, const struct rows *rows);
/* Returns whether the figure of the thinned tracepoints stands. */
bool check_events_against_clock(struct scaler *scaler);
/* Adds the errors that a sample of pairs cannot see in itself. */
void widen_bounds_of_pairs(struct scaler *scaler);
/* Of the chosen one. */
enum bias bias_of_estimate(const struct scaler *scaler, unsigned vector);
