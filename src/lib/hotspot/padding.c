#include "hotspot/padding.h"

#include "base/saturate.h"

#define NS_PER_COST 10000000
/* Of nearly three hours. hotspot keeps an event for each. */
#define MAX_PADDING 1000000

uint64_t padding_needed_count(uint64_t recording_ns)
{
    return recording_ns / NS_PER_COST < MAX_PADDING ? recording_ns / NS_PER_COST + 2 : 0;
}

uint32_t padding_count(struct padding *padding, const struct offcpu_sample *sample)
{
    /* A sample at the end would look like one more mark. A recording has only one of these columns. */
    if (sample->column == OFFCPU_COLUMN_SPIKE || sample->column == OFFCPU_COLUMN_SLOW_REQUESTS) {
        bool is_first = !padding->has_padded_spikes;
        padding->has_padded_spikes = true;
        return is_first ? (uint32_t)padding->needed_count : 0;
    }
    if (sample->column != OFFCPU_COLUMN_EVENT) {
        struct padded_column *column =
            &padding->columns[sample->column == OFFCPU_COLUMN_WAIT      ? KIND_COUNT
                              : sample->column == OFFCPU_COLUMN_HELD_UP ? KIND_COUNT + 1
                                                                        : (size_t)sample->leaf->kind];
        *column = (struct padded_column){column->count + 1, *sample};
    }
    return 0;
}

uint32_t padding_missing(const struct padding *padding, size_t column)
{
    uint64_t count = padding->columns[column].count;
    return count ? (uint32_t)saturating_difference(padding->needed_count, count) : 0;
}
