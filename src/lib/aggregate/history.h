/* When things happened: each interval, wait and sum. Unlike the rest of an aggregate, it grows with the recording. */
#pragma once

#include "aggregate/blame.h"

struct happening {
    const struct thread *thread; /* NULL for the machine's softirqs on a CPU */
    const struct offcpu_row *row;
    uint64_t start;
    uint64_t end;
    uint64_t ns; /* a lock's whole wait; else net time */
    uint32_t cpu;
    uint8_t activity; /* without a row; for the machine, the vector */
    bool is_single;   /* it lasted from its start to its end. Otherwise its time lies somewhere in between. */
    bool is_unfinished;
};

/* Takes any span, whatever it feeds. `passes` is for those with a row. Returns false when out of memory. */
bool history_add(struct array *history, const struct span *span, bool passes, const struct span_request *request);
/* For a single wait's span. Returns false when out of memory. */
bool history_add_culprit(struct table *culprits, const struct span *span);
/* NULL if there is none. */
const struct blamed *history_culprit(const struct table *culprits, const struct happening *happening);
