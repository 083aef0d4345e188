#include "model/source.h"

uint64_t part_between(const struct span *span, uint64_t amount, uint64_t from, uint64_t to)
{
    uint64_t start = span->place.time > from ? span->place.time : from;
    uint64_t end = span->end < to ? span->end : to;
    uint64_t length = span->end - span->place.time;
    if (start > end || end - start == length)
        return start > end ? 0 : amount;
    return amount == length ? end - start : (uint64_t)((double)amount * ((double)(end - start) / (double)length));
}
