#include "record/meter.h"

#include "cli/command.h"
#include "record/system.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

static bool add_counter(struct meter *meter, unsigned long tracepoint, int tid, int cpu)
{
    const struct perf_event_attr attributes = {
        .type = PERF_TYPE_TRACEPOINT, .config = tracepoint, .inherit = tid != -1};
    int descriptor = open_perf_event(attributes, tid, cpu);
    /* The thread has ended since it was listed, or the CPU is offline. */
    if (descriptor < 0 && (errno == ESRCH || errno == ENODEV))
        return true;

    int *added = descriptor < 0 ? NULL : array_append(&meter->descriptors, sizeof(*added));
    if (added)
        *added = descriptor;
    else if (errno == EACCES || errno == EPERM)
        complain("perf_event_open", "No permission to record that target. Run as root.");
    else
        complain("perf_event_open", errno == EINVAL && cpu != -1 ? "No such CPU." : strerror(errno));
    return added;
}

bool meter_open(struct meter *meter, unsigned long tracepoint, const struct targets *targets)
{
    bool is_open = true;
    for (size_t i = 0; is_open && i < targets->tids.count; i++)
        is_open = add_counter(meter, tracepoint, ((const int *)targets->tids.items)[i], -1);
    for (size_t i = 0; is_open && i < targets->cpus.count; i++)
        is_open = add_counter(meter, tracepoint, -1, ((const int *)targets->cpus.items)[i]);
    return is_open;
}

void meter_close(struct meter *meter)
{
    for (size_t i = 0; i < meter->descriptors.count; i++)
        close(((const int *)meter->descriptors.items)[i]);
    array_deinit(&meter->descriptors);
}

uint64_t meter_read(const struct meter *meter)
{
    uint64_t total = 0;
    for (size_t i = 0; i < meter->descriptors.count; i++) {
        uint64_t count;
        if (read(((const int *)meter->descriptors.items)[i], &count, sizeof(count)) == sizeof(count))
            total += count;
    }
    return total;
}
