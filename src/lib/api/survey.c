#include "api/survey.h"

#include "decode/recordevents.h"

#include <stdlib.h>
#include <string.h>

bool offcpu_restore_format(uint64_t id, struct offcpu_event *event, struct offcpu_field fields[OFFCPU_RESTORED_FIELDS])
{
    enum own_event which = 0;
    while (which < OWN_EVENT_COUNT && own_event_id(which) != id)
        which++;
    if (which == OWN_EVENT_COUNT)
        return false;
    struct own_description own;
    _Static_assert(sizeof(own.fields) <= OFFCPU_RESTORED_FIELDS * sizeof(*fields), "the caller's room is released");
    own_describe(which, &own);
    event->system = own.event.system;
    event->name = own.event.name;
    event->fields = memcpy(fields, own.fields, sizeof(own.fields));
    event->field_count = own.event.field_count;
    event->lacks_format = false;
    return true;
}

struct offcpu_survey *offcpu_survey_new(const struct offcpu_recording *recording)
{
    struct offcpu_survey *survey = calloc(1, sizeof(*survey));
    if (!survey)
        return NULL;
    struct span_source *spans = recording->listener ? recording->listener->spans : NULL;
    const struct source *source = own_is_recording(recording) ? &collector_source : &tracepoint_source;
    if (first_pass_init(&survey->pass, recording, source, spans ? &spans->consumer : NULL)) {
        offcpu_survey_free(survey);
        return NULL;
    }
    if (spans)
        spans->first = &survey->pass;
    return survey;
}

void offcpu_survey_free(struct offcpu_survey *survey)
{
    if (!survey)
        return;
    first_pass_deinit(&survey->pass);
    table_deinit(&survey->recorded_cpus);
    free(survey);
}

bool offcpu_survey_has_interrupt_events(const struct offcpu_survey *survey)
{
    return survey->pass.contents.has_intervals;
}

bool offcpu_survey_needs_records(const struct offcpu_survey *survey)
{
    return first_pass_needs_records(&survey->pass);
}

void offcpu_survey_set_scope(struct offcpu_survey *survey, enum offcpu_scope scope)
{
    survey->pass.threads.declared.scope = scope;
}

void offcpu_survey_set_extent(struct offcpu_survey *survey, uint64_t start, uint64_t end)
{
    struct declared declared = survey->pass.threads.declared;
    declared.start = start < end ? start : 0;
    declared.end = end;
    threads_declare(&survey->pass.threads, &declared);
}

void offcpu_survey_note_switch_records(struct offcpu_survey *survey)
{
    struct declared declared = survey->pass.threads.declared;
    declared.has_switch_records = true;
    threads_declare(&survey->pass.threads, &declared);
}

void offcpu_survey_note_missing_cpus(struct offcpu_survey *survey)
{
    survey->pass.misses_cpus = true;
}

void offcpu_survey_set_wall_clock(struct offcpu_survey *survey, uint64_t time, uint64_t wall_time)
{
    survey->pass.wall_clock.time = time;
    survey->pass.wall_clock.wall_time = wall_time;
}

void offcpu_survey_name_event(struct offcpu_survey *survey, size_t event, const char *name)
{
    struct catalog *catalog = &survey->pass.catalog;
    if (event < catalog->info_count)
        catalog_name_event(catalog, &catalog->infos[event], name);
}

int offcpu_survey_throttle(struct offcpu_survey *survey, const struct offcpu_place *place, size_t event,
                           uint64_t counter, bool is_throttled)
{
    return throttles_note(&survey->pass.throttles, &survey->pass.catalog, place, event, counter, is_throttled);
}

int offcpu_survey_feed(struct offcpu_survey *survey, const struct offcpu_record *record)
{
    return first_pass_feed(&survey->pass, record);
}

void offcpu_survey_note_damage(struct offcpu_survey *survey, const char *text, bool lacks_records)
{
    survey->pass.lacks_records |= lacks_records;
    messages_add(&survey->pass.messages, OFFCPU_WARNING, "%s%s", text,
                 lacks_records ? " The totals are lower bounds." : "");
}

int offcpu_survey_finish(struct offcpu_survey *survey, uint64_t lost_samples)
{
    if (survey->recorded_cpus.count && survey->recorded_cpus.count < survey->online_cpu_count)
        offcpu_survey_note_missing_cpus(survey);
    if (survey->has_user_tracepoints)
        offcpu_survey_note_damage(
            survey,
            "Tracepoints that were limited to user space (:u) never fire in the kernel, and count as "
            "not recorded. perf sets that limit by itself without root or CAP_PERFMON.",
            false);
    return first_pass_finish(&survey->pass, lost_samples);
}

size_t offcpu_survey_row_count(const struct offcpu_survey *survey)
{
    return survey->pass.rows.in_order.count;
}

const struct offcpu_row *offcpu_survey_row(const struct offcpu_survey *survey, size_t index)
{
    return rows_at(&survey->pass.rows, index);
}

const char *offcpu_survey_row_bias(const struct offcpu_survey *survey, size_t index)
{
    const struct offcpu_row *row = rows_at(&survey->pass.rows, index);
    return row ? bias_name(details_of_row(row)->bias) : NULL;
}

size_t offcpu_survey_message_count(const struct offcpu_survey *survey)
{
    return survey->pass.messages.items.count;
}

const struct offcpu_message *offcpu_survey_message(const struct offcpu_survey *survey, size_t index)
{
    return messages_at(&survey->pass.messages, index);
}

uint64_t offcpu_survey_quality(const struct offcpu_survey *survey, enum offcpu_reason reason)
{
    return (unsigned)reason < OFFCPU_REASON_COUNT ? survey->pass.quality[reason] : 0;
}
