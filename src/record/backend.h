/* What a way of recording has to provide. */
#ifndef RECORD_BACKEND_H
#define RECORD_BACKEND_H

#include "os/extent.h"
#include "record/targets.h"

#include <stdint.h>

struct outcome {
    int status; /* for `record` to exit with */
    bool has_recording;
    bool has_kernel_symbols;
    uint64_t machine_softirq_ns;
    struct moment start; /* of the time for which all events were on */
    struct moment end;
};

/* Records the targets into the request's output, and prints its own errors. It adds a command that it starts to them.
 */
typedef struct outcome backend(const struct request *request, struct targets *targets);

backend record_with_perf;

#endif
