#include "trace/spikes.h"

#define SHORTEST_SPIKE_NS 100000
/* Of each class. A timeline is about a thousand pixels wide. */
#define MAX_SPIKES 50
#define NS_PER_FURTHER_SPIKE 1000000000

uint64_t spikes_threshold_ns(const struct spikes *spikes, size_t stall_class, uint64_t recording_ns)
{
    uint64_t count = 0;
    for (size_t bits = OFFCPU_HISTOGRAM_SIZE - 1; bits; bits--) {
        uint64_t longest_ns = UINT64_MAX >> (64 - bits);
        count += spikes->counts[stall_class][bits];
        if (count > MAX_SPIKES + recording_ns / NS_PER_FURTHER_SPIKE)
            return longest_ns > SHORTEST_SPIKE_NS ? longest_ns : SHORTEST_SPIKE_NS;
    }
    return SHORTEST_SPIKE_NS;
}
