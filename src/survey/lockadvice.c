#include "survey/lockadvice.h"

#include <inttypes.h>

#define RECORD_COMMAND "hotspot-softirq record --locks -- COMMAND"

/* Each thread can be in a wait when the recording starts, which leaves an end without a begin. */
#define HARMLESS_MISSING_ENDS 32

static bool has_lock_rows(const struct offcpu_survey *survey)
{
    size_t count = offcpu_survey_row_count(survey);
    return count && offcpu_survey_row(survey, count - 1)->kind == OFFCPU_LOCK;
}

bool survey_lacks_many_waits(const struct offcpu_survey *survey)
{
    return survey->pairer.quality[OFFCPU_LOCK_MISSING_END] > HARMLESS_MISSING_ENDS;
}

static void advise_on_waits(struct offcpu_survey *survey)
{
    const struct pairer *pairer = &survey->pairer;
    if (!has_lock_rows(survey))
        messages_add(&survey->messages, OFFCPU_NOTE, "No lock wait began during the recording.");
    if (survey_lacks_many_waits(survey))
        messages_add(&survey->messages, OFFCPU_WARNING,
                     "%" PRIu64 " lock waits have no end and are left out, so the lock totals are lower bounds. Check "
                     "that lock:contention_end was enabled, and without a filter.",
                     pairer->quality[OFFCPU_LOCK_MISSING_END]);
    if (pairer->unfinished_wait_count)
        messages_add(&survey->messages, OFFCPU_NOTE,
                     "Lock waits that were unfinished when the recording ended: %" PRIu64
                     ". They count up to that end.",
                     pairer->unfinished_wait_count);
}

void survey_advise_on_locks(struct offcpu_survey *survey)
{
    const struct family *family = catalog_locks(&survey->catalog);
    if (!family)
        return;
    if (!family_has_both_ends(family))
        messages_add(&survey->messages, OFFCPU_WARNING,
                     "Lock waits need both their begin and their end, so their time is unknown. Record them "
                     "with: " RECORD_COMMAND);
    else if (!survey_can_charge(survey, family))
        messages_add(&survey->messages, OFFCPU_WARNING,
                     "The lock events are thinned (-F, or a period above 1) and cannot be paired, so their time is "
                     "unknown. Record every event with: " RECORD_COMMAND);
    else
        advise_on_waits(survey);
}
