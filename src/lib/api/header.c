/* Turns perf's own description of a recording into the library's. */
#include "api/survey.h"
#include "decode/clockevents.h"
#include "decode/context.h"
#include "hotspot/wire.h"
#include "offcpuhost.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

struct description {
    const struct offcpu_perf_event *source;
    struct perf_event_attr attributes;
    enum clock_unit clock;
    struct offcpu_field *restored_fields; /* or NULL */
};

static const char *or_empty(const char *text)
{
    return text ? text : "";
}

static struct description description_at(const struct offcpu_perf_header *header, size_t index)
{
    struct description description = {.source =
                                          (const void *)((const char *)header->events + index * header->events->size)};
    memcpy(&description.attributes, description.source->attributes, OFFCPU_ATTRIBUTES_SIZE);
    description.clock = clock_unit_of(&description.attributes, or_empty(description.source->name),
                                      or_empty(header->cpu_id), or_empty(header->architecture));
    return description;
}

static bool counts_cycles_by_pmu(const struct description *event)
{
    return event->clock == CLOCK_UNIT_CYCLES && event->attributes.type != PERF_TYPE_HARDWARE;
}

static bool has_two_sorts_of_core(const struct description *events, size_t count)
{
    const struct description *first = NULL;
    for (size_t i = 0; i < count; i++) {
        if (!counts_cycles_by_pmu(&events[i]))
            continue;
        if (first && first->attributes.type != events[i].attributes.type)
            return true;
        first = &events[i];
    }
    return false;
}

static bool cannot_fire(const struct perf_event_attr *attributes)
{
    return attributes->type == PERF_TYPE_TRACEPOINT && attributes->exclude_kernel;
}

static int add_format(struct description *description, struct offcpu_event *event)
{
    const struct offcpu_perf_event *source = description->source;
    event->system = or_empty(source->system);
    event->name = or_empty(source->tracepoint);
    event->lacks_format = !*event->name;
    event->fields = source->fields;
    event->field_count = source->field_count;
    if (!event->lacks_format)
        return 0;
    description->restored_fields = malloc(OFFCPU_RESTORED_FIELDS * sizeof(struct offcpu_field));
    if (!description->restored_fields)
        return -ENOMEM;
    offcpu_restore_format(description->attributes.config, event, description->restored_fields);
    return 0;
}

static int describe(struct description *description, bool is_hybrid, struct offcpu_event *event)
{
    const struct perf_event_attr *attributes = &description->attributes;
    bool counts_cycles = description->clock == CLOCK_UNIT_CYCLES;
    *event = (struct offcpu_event){
        .period = attributes->sample_period,
        .uses_frequency = attributes->freq,
        .samples_have_period = attributes->sample_type & PERF_SAMPLE_PERIOD,
        .samples_have_stack = attributes->sample_type & (PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_STACK_USER),
        .samples_read_group = attributes->sample_type & PERF_SAMPLE_READ,
        .is_clock = description->clock != CLOCK_UNIT_NONE,
        .names_waits = strcmp(or_empty(description->source->name), WIRE_WAIT_EVENT) == 0,
        .counts_cycles = counts_cycles,
        .covers_some_cores = counts_cycles_by_pmu(description) ? is_hybrid : counts_cycles && attributes->config >> 32,
        .group = description->source->group,
    };
    return attributes->type == PERF_TYPE_TRACEPOINT && !cannot_fire(attributes) ? add_format(description, event) : 0;
}

static struct offcpu_survey *start_survey(const struct offcpu_perf_header *header, struct description *descriptions,
                                          struct offcpu_event *events)
{
    for (size_t i = 0; i < header->event_count; i++)
        descriptions[i] = description_at(header, i);
    bool is_hybrid = has_two_sorts_of_core(descriptions, header->event_count);
    for (size_t i = 0; i < header->event_count; i++) {
        if (describe(&descriptions[i], is_hybrid, &events[i]))
            return NULL;
    }

    struct offcpu_survey *survey = offcpu_survey_new(&(struct offcpu_recording){
        .events = events,
        .event_count = header->event_count,
        .big_endian = header->big_endian,
        .kernel_release = header->kernel_release,
        .estimates = header->estimates,
        .listener = header->listener,
    });
    if (!survey)
        return NULL;
    survey->online_cpu_count = header->online_cpu_count;
    survey->pass.catalog.frame_roles->is_enabled = true;
    for (size_t i = 0; i < header->event_count; i++) {
        offcpu_survey_name_event(survey, i, or_empty(descriptions[i].source->name));
        if (descriptions[i].attributes.context_switch)
            offcpu_survey_note_switch_records(survey);
        survey->has_user_tracepoints |= cannot_fire(&descriptions[i].attributes);
    }
    offcpu_survey_set_extent(survey, header->start, header->end);
    return survey;
}

struct offcpu_survey *offcpu_survey_from_header(const struct offcpu_perf_header *header)
{
    /* One more, so that no events are not taken for no memory. */
    struct description *descriptions = calloc(header->event_count + 1, sizeof(*descriptions));
    struct offcpu_event *events = calloc(header->event_count + 1, sizeof(*events));
    struct offcpu_survey *survey = descriptions && events ? start_survey(header, descriptions, events) : NULL;
    for (size_t i = 0; descriptions && i < header->event_count; i++)
        free(descriptions[i].restored_fields);
    free(descriptions);
    free(events);
    return survey;
}

int offcpu_survey_note_counter(struct offcpu_survey *survey, int32_t cpu, int32_t tid)
{
    /* Beside a thread's counters, perf may open a dummy one for the whole machine. */
    if (tid != -1)
        offcpu_survey_set_scope(survey, cpu == -1 ? OFFCPU_SCOPE_THREAD : OFFCPU_SCOPE_THREAD_ON_CPU);
    else if (survey->pass.threads.declared.scope == OFFCPU_SCOPE_UNKNOWN)
        offcpu_survey_set_scope(survey, OFFCPU_SCOPE_CPU);
    return cpu == -1 || TABLE_OBTAIN(&survey->recorded_cpus, uint64_t, &(uint64_t){(uint32_t)cpu}) ? 0 : -ENOMEM;
}
