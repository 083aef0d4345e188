/*
 * hotspot warns of a low sampling frequency for each column with fewer than 100 costs a second. Ours are not sampled,
 * so a sparse one is padded with costs of 0.
 */
#pragma once

#include "model/span.h"

#define PADDED_COLUMNS (KIND_COUNT + 2)

/* Set `needed_count`, and zero the rest. */
struct padding {
    uint64_t needed_count;
    bool has_padded_spikes;
    struct padded_column {
        uint64_t count;
        struct offcpu_sample latest;
    } columns[PADDED_COLUMNS]; /* by kind, and then the waits' and that of held-up time */
};

/* 0 for a recording that is too long to pad. */
uint64_t padding_needed_count(uint64_t recording_ns);

/* Returns the padding that this sample is to carry. */
uint32_t padding_count(struct padding *padding, const struct offcpu_sample *sample);
/* At the end: what a column lacks. */
uint32_t padding_missing(const struct padding *padding, size_t column);
