#include "record/counter.h"

#include "os/errors.h"
#include "record/system.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

static bool add_counter(struct counter *counter, unsigned long tracepoint, int tid, int cpu)
{
    const struct perf_event_attr attributes = {
        .type = PERF_TYPE_TRACEPOINT, .config = tracepoint, .inherit = tid != -1};
    int descriptor = open_perf_event(attributes, tid, cpu);
    /* The thread has ended since it was listed, or the CPU is offline. */
    if (descriptor < 0 && (errno == ESRCH || errno == ENODEV))
        return true;

    int *added = descriptor < 0 ? NULL : array_append(&counter->descriptors, sizeof(*added));
    if (added)
        *added = descriptor;
    else if (errno == EACCES || errno == EPERM)
        print_error("perf_event_open", "No permission to record that target. Run as root.");
    else
        print_error("perf_event_open", errno == EINVAL && cpu != -1 ? "No such CPU." : strerror(errno));
    return added;
}

bool counter_open(struct counter *counter, unsigned long tracepoint, const struct targets *targets)
{
    bool is_open = true;
    for (size_t i = 0; is_open && i < targets->tids.count; i++)
        is_open = add_counter(counter, tracepoint, ((const int *)targets->tids.items)[i], -1);
    for (size_t i = 0; is_open && i < targets->cpus.count; i++)
        is_open = add_counter(counter, tracepoint, -1, ((const int *)targets->cpus.items)[i]);
    return is_open;
}

void counter_close(struct counter *counter)
{
    for (size_t i = 0; i < counter->descriptors.count; i++)
        close(((const int *)counter->descriptors.items)[i]);
    array_deinit(&counter->descriptors);
}

uint64_t counter_read(const struct counter *counter)
{
    uint64_t total = 0;
    for (size_t i = 0; i < counter->descriptors.count; i++) {
        uint64_t count;
        if (read(((const int *)counter->descriptors.items)[i], &count, sizeof(count)) == sizeof(count))
            total += count;
    }
    return total;
}
