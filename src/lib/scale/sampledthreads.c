#include "scale/sampledthreads.h"

struct sampled_thread *sampled_threads_obtain(struct sampled_threads *threads, const struct thread *tracked)
{
    struct sampled_thread *thread = table_obtain(&threads->by_index, &(uint64_t){tracked->index});
    if (thread && !thread->tracked) {
        thread->tracked = tracked;
        thread->older = threads->newest;
        threads->newest = thread;
    }
    return thread;
}

uint64_t sampled_time_start(const struct sampled_thread *thread, uint64_t previous, uint64_t now)
{
    uint64_t start = previous ? previous : thread->tracked->first_run.time;
    return start && start <= now && now - start <= MAX_LOOKBACK_NS ? start : now;
}
