/* Splits one request's time among its causes. */
#pragma once

#include "incidents/doings.h"
#include "incidents/suspects.h"

struct explanation {
    const struct suspect *suspect;
    /* Sorted doings */
    const struct array *of_reader;
    const struct array *of_writer;
    const struct array *calls; /* all slow upstream calls */
    struct threads *threads;
    const struct clock_facts *clock;
    struct cause_shares *shares;
};

/* Adds the shares of its time from `from` on. */
void explain_request(const struct explanation *explanation, uint64_t from);
