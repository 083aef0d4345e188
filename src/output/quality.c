/* What the figures leave out, by reason. */
#include "model/locks.h"
#include "output/sections.h"

#include <inttypes.h>

static void print_left_out(struct page *page, bool *has_title, const char *reason, uint64_t count, const char *meaning)
{
    if (!count)
        return;
    if (!*has_title)
        print_title(page, "What the whole recording lacks");
    *has_title = true;
    fprintf(page->out, "%-18s  %9" PRIu64 "  %s\n", reason, count, meaning);
}

bool print_quality(struct page *page, const struct summary *summary)
{
    static const char *const reasons[OFFCPU_REASON_COUNT] = {
        [OFFCPU_LOST_RECORDS] = "records for which the recorder had no room",
        [OFFCPU_LOST_INSIDE] = "interrupts during which records were lost",
        [OFFCPU_MISSING_ENTRY] = "interrupts whose start was not recorded",
        [OFFCPU_MISSING_EXIT] = "interrupts whose end was not recorded",
        [OFFCPU_UNSEEN_SWITCH] = "softirqs that lost their CPU for an unknown time",
        [OFFCPU_OUT_OF_ORDER] = "records whose times run backwards",
        [OFFCPU_BAD_PAYLOAD] = "records that cannot be read",
        [OFFCPU_LOCK_LOST_INSIDE] = "lock waits during which records were lost",
        [OFFCPU_LOCK_MISSING_BEGIN] = "lock waits whose start was not recorded",
        [OFFCPU_LOCK_MISSING_END] = "lock waits whose end was not recorded",
    };
    static const char *const failures[LOCK_FAILURE_COUNT] = {
        [LOCK_FAILURE_TASK] = "lock waits of threads that the recorder did not follow",
        [LOCK_FAILURE_STACK] = "lock waits that are counted, but have no stack",
        [LOCK_FAILURE_TIME] = "lock waits whose start or end was missed",
        [LOCK_FAILURE_DATA] = "lock waits for which the recorder had no room",
    };
    bool has_title = false;
    for (enum offcpu_reason reason = 0; reason < OFFCPU_REASON_COUNT; reason++)
        print_left_out(page, &has_title, offcpu_reason_name(reason), summary->statement.quality[reason],
                       reasons[reason]);
    for (enum lock_failure failure = 0; failure < LOCK_FAILURE_COUNT; failure++)
        print_left_out(page, &has_title, cell_of("lock failure %s", lock_failure_name(failure)).text,
                       summary->coverage.locks.failures[failure], failures[failure]);
    return true;
}
