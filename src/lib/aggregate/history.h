/* When things happened: each interval, wait and sum. Unlike the rest of an aggregate, it grows with the recording. */
#pragma once

#include "model/source.h"
#include "model/threads.h"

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
