/* The first pass's part: gathers what was slow, and groups it into incidents. */
#pragma once

#include "incidents/ports.h"
#include "incidents/stretches.h"
#include "incidents/worstwindows.h"

struct suspect_group {
    struct period period;
    struct incident incident;
    uint64_t first_end;
    size_t number;
    struct suspect *suspects; /* by their starts */
    size_t count;
};

/* A zeroed one is empty. */
struct suspects {
    struct table ports;
    struct array requests; /* of struct suspect, as are the calls */
    struct array calls;
    struct stretches stretches;
    struct worst_windows windows;
    bool has_requests; /* of any length */

    bool is_closed;
    struct array groups; /* by their starts */
    bool out_of_memory;
};

void suspects_deinit(struct suspects *suspects);

/* Takes the spans that feed FEEDS_REQUESTS. */
void suspects_take_requests(struct suspects *suspects, const struct span *span);
/* Takes those that feed FEEDS_THREAD_TIMES. Without them, only requests make incidents. */
void suspects_take_times(struct suspects *suspects, const struct span *span);
/* Makes the groups. What began before `start` is cut there. */
void suspects_close(struct suspects *suspects, const struct threads *threads, uint64_t start, uint64_t end);
