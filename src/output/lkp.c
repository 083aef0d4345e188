/* The four lines of lkp-tests' irq_noise. */
#include "output/formats.h"

#include <inttypes.h>

bool suits_lkp(const struct summary *summary)
{
    for (size_t i = 0; i < summary->statement.group_count; i++) {
        const struct offcpu_line *total = &summary->statement.groups[i].total;
        if (total->kind != OFFCPU_LOCK && (total->figures.method == OFFCPU_DECLINED || !total->figures.has_count))
            return false;
    }
    return true;
}

bool print_lkp(struct page *page, const struct summary *summary)
{
    uint64_t counts[KIND_COUNT] = {0};
    uint64_t ns[KIND_COUNT] = {0};
    for (size_t i = 0; i < summary->statement.group_count; i++) {
        const struct offcpu_line *total = &summary->statement.groups[i].total;
        counts[total->kind] += total->figures.count;
        ns[total->kind] += total->figures.total_ns;
    }
    fprintf(page->out, "irq_nr: %" PRIu64 "\nsoftirq_nr: %" PRIu64 "\n", counts[OFFCPU_HARDIRQ],
            counts[OFFCPU_SOFTIRQ]);
    fprintf(page->out, "irq_time: %" PRIu64 "us\nsoftirq_time: %" PRIu64 "us\n", (ns[OFFCPU_HARDIRQ] + 500) / 1000,
            (ns[OFFCPU_SOFTIRQ] + 500) / 1000);
    return true;
}
