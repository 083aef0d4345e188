#include "survey/survey.h"

#include "survey/advice.h"
#include "survey/caveats.h"
#include "survey/lockadvice.h"

#include <errno.h>
#include <stdlib.h>

#define MATERIAL_THROTTLED_SHARE 0.01

static void on_paired(void *context, const struct interval *interval)
{
    struct offcpu_survey *survey = context;
    struct offcpu_row *row = interval->entry.row;
    row->count++;
    row->total_ns += interval_listed_ns(interval);
    if (interval->delays_thread)
        row->off_cpu_ns += interval->net_ns;
    if (interval_listed_ns(interval) > row->max_ns)
        row->max_ns = interval_listed_ns(interval);

    if (survey->listener)
        survey->listener->paired(survey->listener->context, interval);

    survey->pair_count += !interval_is_wait(interval);
    if (interval->end - interval->thread.time > survey->longest_span_ns)
        survey->longest_span_ns = interval->end - interval->thread.time;
}

static void on_dropped(void *context, const struct interval *interval)
{
    struct offcpu_survey *survey = context;
    uint64_t *ordinal = array_append(&survey->unpaired_entries, sizeof(*ordinal));
    if (ordinal)
        *ordinal = interval->entry.ordinal;
    else
        survey->out_of_memory = true;
}

struct offcpu_survey *offcpu_survey_new(const struct offcpu_recording *recording)
{
    struct offcpu_survey *survey = calloc(1, sizeof(*survey));
    if (!survey)
        return NULL;
    throttles_init(&survey->throttles);
    rows_init(&survey->rows);
    pairer_init(&survey->pairer, &(struct pair_observer){survey, on_paired, on_dropped});
    if (catalog_init(&survey->catalog, recording)) {
        offcpu_survey_free(survey);
        return NULL;
    }
    scaler_init(&survey->scaler, recording, &survey->catalog, &survey->pairer);
    survey->is_ftrace = recording->is_ftrace;
    survey->listener = recording->listener;
    if (survey->listener)
        survey->listener->start(survey->listener->context, survey);
    return survey;
}

void offcpu_survey_free(struct offcpu_survey *survey)
{
    if (!survey)
        return;
    scaler_deinit(&survey->scaler);
    throttles_deinit(&survey->throttles);
    array_deinit(&survey->plan.charges);
    catalog_deinit(&survey->catalog);
    rows_deinit(&survey->rows);
    pairer_deinit(&survey->pairer);
    messages_deinit(&survey->messages);
    array_deinit(&survey->unpaired_entries);
    free(survey);
}

bool offcpu_survey_has_interrupt_events(const struct offcpu_survey *survey)
{
    return survey->catalog.family_count > 0;
}

bool offcpu_survey_needs_records(const struct offcpu_survey *survey)
{
    return offcpu_survey_has_interrupt_events(survey) || survey->scaler.uses_clock;
}

void offcpu_survey_set_scope(struct offcpu_survey *survey, enum offcpu_scope scope)
{
    scaler_set_scope(&survey->scaler, scope);
}

void offcpu_survey_note_missing_cpus(struct offcpu_survey *survey)
{
    survey->misses_cpus = true;
}

int offcpu_survey_throttle(struct offcpu_survey *survey, const struct offcpu_place *place, size_t event,
                           uint64_t counter, bool is_throttled)
{
    return throttles_note(&survey->throttles, &survey->catalog, place, event, counter, is_throttled);
}

int offcpu_survey_feed(struct offcpu_survey *survey, const struct offcpu_record *record)
{
    struct step step;
    if (step_decode(&step, &survey->catalog, &survey->rows, record, ++survey->record_count))
        return -ENOMEM;

    if (step.type == STEP_LOST)
        survey->lost_records += record->lost;
    survey->sample_count += record->type == OFFCPU_SAMPLE;
    survey->skips_wait_stacks |= step.source && step.source->names_waits && step.cost > 1;
    survey->has_switch_records |= step.type == STEP_SWITCH_OUT || step.type == STEP_SWITCH_IN;
    bool is_paired =
        step.type == STEP_ENTRY || step.type == STEP_EXIT || step.type == STEP_LOCK_BEGIN || step.type == STEP_LOCK_END;
    survey->has_skipping_samples |= is_paired && record->period > 1;
    if (step.row && step.source) {
        step.row->samples += step.source == step.source->family->entry;
        if (!family_is_pairable(step.source->family))
            step.row->method = OFFCPU_DECLINED; /* until the scaler finds a figure */
    }
    throttles_step(&survey->throttles, &step);
    offcpu_stack tag = survey->listener ? survey->listener->step(survey->listener->context, &step) : OFFCPU_EMPTY_STACK;
    bool failed = pairer_step(&survey->pairer, &step, tag) || scaler_step(&survey->scaler, &step);
    return failed || survey->out_of_memory ? -ENOMEM : 0;
}

static int compare_ordinals(const void *first, const void *second)
{
    return (*(const uint64_t *)first > *(const uint64_t *)second) -
           (*(const uint64_t *)first < *(const uint64_t *)second);
}

/* Each sample stands for one period, and a throttle for the periods that were not sampled. */
double survey_throttled_clock_share(const struct offcpu_survey *survey)
{
    double throttled_ns = (double)survey->throttles.clock_ns;
    return throttled_ns > 0 ? throttled_ns / (throttled_ns + clock_sampled_ns(&survey->scaler.clock)) : 0;
}

static int judge_rows(struct offcpu_survey *survey)
{
    struct offcpu_row *row;
    for (size_t i = 0; (row = rows_at(&survey->rows, i)); i++) {
        if (row->method == OFFCPU_DECLINED || survey->has_skipping_samples)
            *row = (struct offcpu_row){row->kind, row->name, OFFCPU_DECLINED, .samples = row->samples,
                                       .lacks_count = true};
    }

    if (!survey->has_skipping_samples) {
        if (scaler_estimate(&survey->scaler, &survey->rows))
            return -ENOMEM;
        bool was_throttled = survey_throttled_clock_share(survey) > MATERIAL_THROTTLED_SHARE;
        if (scaler_decide(&survey->scaler, was_throttled, &survey->rows, &survey->plan))
            return -ENOMEM;
    }

    bool is_lower_bound = survey_is_lower_bound(survey);
    for (size_t i = 0; (row = rows_at(&survey->rows, i)); i++)
        row->is_lower_bound |= is_lower_bound || (row->kind == OFFCPU_LOCK && survey_lacks_many_waits(survey));
    rows_sort(&survey->rows);
    return 0;
}

void offcpu_survey_note_damage(struct offcpu_survey *survey, const char *text, bool lacks_records)
{
    survey->lacks_records |= lacks_records;
    messages_add(&survey->messages, OFFCPU_WARNING, "%s%s", text, lacks_records ? " The totals are lower bounds." : "");
}

int offcpu_survey_finish(struct offcpu_survey *survey, uint64_t lost_samples)
{
    pairer_finish(&survey->pairer, survey->lacks_records || lost_samples > survey->lost_records);
    if (survey->unpaired_entries.count)
        qsort(survey->unpaired_entries.items, survey->unpaired_entries.count, sizeof(uint64_t), compare_ordinals);

    /* Both sorts of record count the same losses. */
    if (lost_samples > survey->lost_records)
        survey->lost_records = lost_samples;

    if (judge_rows(survey))
        return -ENOMEM;
    survey_add_caveats(survey);
    survey_advise(survey);
    survey_advise_on_locks(survey);
    return survey->out_of_memory || survey->messages.out_of_memory ? -ENOMEM : 0;
}

size_t offcpu_survey_row_count(const struct offcpu_survey *survey)
{
    return survey->rows.in_order.count;
}

const struct offcpu_row *offcpu_survey_row(const struct offcpu_survey *survey, size_t index)
{
    return rows_at(&survey->rows, index);
}

size_t offcpu_survey_message_count(const struct offcpu_survey *survey)
{
    return survey->messages.items.count;
}

const struct offcpu_message *offcpu_survey_message(const struct offcpu_survey *survey, size_t index)
{
    return messages_at(&survey->messages, index);
}

uint64_t offcpu_survey_quality(const struct offcpu_survey *survey, enum offcpu_reason reason)
{
    if (reason == OFFCPU_LOST_RECORDS)
        return survey->lost_records;
    return (unsigned)reason < OFFCPU_REASON_COUNT ? survey->pairer.quality[reason] : 0;
}

bool survey_can_charge(const struct offcpu_survey *survey, const struct family *family)
{
    return family_is_pairable(family) && !survey->has_skipping_samples;
}

bool survey_found_unpaired(const struct offcpu_survey *survey, const struct step *entry)
{
    const struct array *unpaired = &survey->unpaired_entries;
    return unpaired->count &&
           bsearch(&entry->ordinal, unpaired->items, unpaired->count, sizeof(uint64_t), compare_ordinals);
}
