/* Runs both passes over a recording that a host has read once. */
#include "api/survey.h"
#include "base/queue.h"
#include "hotspot/held.h"
#include "hotspot/wire.h"
#include "offcpuhost.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <stdlib.h>

struct offcpu_filter {
    struct offcpu_survey *survey;
    struct held held;
    uint64_t lost_samples;
    /* The host's messages that have no sample. Those of losses differ between hotspot's releases. */
    struct queue events;
    struct queue losses;
    struct wire_sample scratch;

    /* While it finishes */
    const struct offcpu_output *output;
    struct offcpu_writer *writer;
    struct held_sample current;
    struct wire wire;
    int32_t event_count;
};

int offcpu_filter_new(const struct offcpu_perf_header *header, struct offcpu_filter **filter)
{
    *filter = NULL;
    struct offcpu_survey *survey = offcpu_survey_from_header(header);
    bool is_needed = !survey || offcpu_survey_has_interrupt_events(survey);
    if (survey && is_needed)
        *filter = calloc(1, sizeof(**filter));
    if (!*filter) {
        offcpu_survey_free(survey);
        return is_needed ? -ENOMEM : 0;
    }
    (*filter)->survey = survey;
    return 0;
}

void offcpu_filter_free(struct offcpu_filter *filter)
{
    if (!filter)
        return;
    offcpu_writer_free(filter->writer);
    offcpu_survey_free(filter->survey);
    held_deinit(&filter->held);
    queue_deinit(&filter->events);
    queue_deinit(&filter->losses);
    array_deinit(&filter->scratch.frames);
    wire_deinit(&filter->wire);
    free(filter);
}

struct offcpu_survey *offcpu_filter_survey(struct offcpu_filter *filter)
{
    return filter->survey;
}

static int checked(const struct offcpu_filter *filter, int result)
{
    return held_ran_out_of_memory(&filter->held) || filter->wire.out_of_memory ? -ENOMEM : result;
}

int offcpu_filter_add_record(struct offcpu_filter *filter, const struct offcpu_record *record)
{
    /* The kernel's part of a call chain comes first. */
    struct offcpu_record copy = *record;
    copy.kernel_frame_count = 0;
    if (record->kernel_frame_count && *record->kernel_frames == (uint64_t)PERF_CONTEXT_KERNEL) {
        copy.kernel_frames++;
        while (copy.kernel_frame_count + 1 < record->kernel_frame_count &&
               copy.kernel_frames[copy.kernel_frame_count] < (uint64_t)PERF_CONTEXT_MAX)
            copy.kernel_frame_count++;
    }
    held_add_record(&filter->held, (int)record->type, &copy);
    return checked(filter, 0);
}

int offcpu_filter_add_throttle(struct offcpu_filter *filter, const struct offcpu_place *place, size_t event,
                               uint64_t counter, bool is_throttled)
{
    held_add_record(&filter->held, is_throttled ? HELD_THROTTLE : HELD_UNTHROTTLE,
                    &(struct offcpu_record){.place = *place, .event = event, .period = counter});
    return checked(filter, 0);
}

void offcpu_filter_add_lost_samples(struct offcpu_filter *filter, uint64_t count)
{
    filter->lost_samples += count;
}

/* Nearly all samples of these events are folded. The few others are made again from their records. */
static bool needs_no_message(const struct catalog *catalog, int32_t event)
{
    const struct event_info *info = (size_t)event < catalog->info_count ? &catalog->infos[event] : NULL;
    return info && (info->own || (info->family && info->is_foldable));
}

static int take_sample(struct offcpu_filter *filter, const void *message, size_t size)
{
    struct wire_sample *read = &filter->scratch;
    if (!wire_read_sample(message, size, read, &filter->held.out_of_memory))
        return 0;
    const struct held_sample sample = {read->frames.items, read->frames.count, message,
                                       needs_no_message(&filter->survey->pass.catalog, read->only_event) ? 0 : size};
    held_add_sample(&filter->held, read->time, read->tid, &sample);
    return checked(filter, 1);
}

int offcpu_filter_take_message(struct offcpu_filter *filter, const void *message, size_t size)
{
    switch (size ? *(const uint8_t *)message : UINT8_MAX) {
    case WIRE_SAMPLE:
    case WIRE_TRACEPOINT_SAMPLE:
        return take_sample(filter, message, size);
    case WIRE_EVENT:
        return queue_push(&filter->events, message, size) ? 1 : -ENOMEM;
    case WIRE_LOST:
        return queue_push(&filter->losses, message, size) ? 1 : -ENOMEM;
    /* These are made again from the records, of which the host may have skipped some. */
    case WIRE_THREAD_START:
    case WIRE_THREAD_END:
    case WIRE_COMMAND:
    case WIRE_SWITCH:
        return 1;
    default:
        return 0;
    }
}

static int run_survey(struct offcpu_filter *filter, const struct offcpu_symbols *symbols)
{
    for (size_t i = 0; i < filter->held.records.count; i++) {
        struct offcpu_record record;
        int type = held_record_at(&filter->held, i, &record);
        record.symbols = symbols;
        if (type < HELD_THROTTLE ? offcpu_survey_feed(filter->survey, &record)
                                 : offcpu_survey_throttle(filter->survey, &record.place, record.event, record.period,
                                                          type == HELD_THROTTLE))
            return -ENOMEM;
    }
    return offcpu_survey_finish(filter->survey, filter->lost_samples);
}

static const int32_t *current_frames(void *context, size_t *count)
{
    const struct offcpu_filter *filter = context;
    *count = filter->current.frame_count;
    return filter->current.frames;
}

static int32_t reserve_event(void *context)
{
    struct offcpu_filter *filter = context;
    return filter->event_count++;
}

static void send_events(struct offcpu_filter *filter)
{
    const struct offcpu_output *output = filter->output;
    size_t size;
    for (void *message; (message = queue_pop(&filter->events, &size));) {
        const char *name = offcpu_writer_event_name(filter->writer, (size_t)filter->event_count++);
        if (name)
            wire_rename_event(message, size, output->define_string(output->context, name));
        output->send(output->context, message, size);
    }
}

static void encode(struct offcpu_filter *filter, const struct offcpu_record *record)
{
    const struct offcpu_output *output = filter->output;
    const struct offcpu_place *place = &record->place;
    switch (record->type) {
    case OFFCPU_FORK:
        wire_task(&filter->wire, WIRE_THREAD_START, place, record->parent);
        break;
    case OFFCPU_EXIT:
        wire_task(&filter->wire, WIRE_THREAD_END, place, 0);
        break;
    case OFFCPU_COMM:
        wire_task(&filter->wire, WIRE_COMMAND, place, output->define_string(output->context, record->comm));
        break;
    case OFFCPU_SAMPLE:
        wire_sample(&filter->wire, place, &(struct wire_frames){filter->current.frames, filter->current.frame_count}, 1,
                    &(struct wire_cost){(int32_t)record->event, record->period, 0});
        break;
    default:
        wire_switch(&filter->wire, place, record->type == OFFCPU_SWITCH_OUT);
        break;
    }
}

static int keep(struct offcpu_filter *filter, const struct offcpu_record *record)
{
    if (record->type == OFFCPU_LOST) {
        size_t size;
        const void *message = queue_pop(&filter->losses, &size);
        return offcpu_writer_keep(filter->writer, message, size);
    }
    /* An id that no event has would crash hotspot. */
    if (record->type == OFFCPU_SAMPLE && record->event >= filter->survey->pass.catalog.info_count)
        return offcpu_writer_keep(filter->writer, NULL, 0);
    if (filter->current.message_size)
        return offcpu_writer_keep(filter->writer, filter->current.message, filter->current.message_size);
    encode(filter, record);
    return checked(filter, offcpu_writer_keep(filter->writer, filter->wire.bytes.items, filter->wire.bytes.count));
}

static int run_writer(struct offcpu_filter *filter, const struct offcpu_symbols *symbols)
{
    size_t next_sample = 0;
    for (size_t i = 0; i < filter->held.records.count; i++) {
        struct offcpu_record record;
        if (held_record_at(&filter->held, i, &record) >= HELD_THROTTLE)
            continue;
        record.symbols = symbols;
        filter->current = record.type == OFFCPU_SAMPLE ? held_take_sample(&filter->held, &record.place, &next_sample)
                                                       : (struct held_sample){0};
        int verdict = offcpu_writer_feed(filter->writer, &record);
        if (verdict < 0 || (verdict == OFFCPU_KEEP && keep(filter, &record)))
            return -ENOMEM;
    }
    return offcpu_writer_finish(filter->writer);
}

int offcpu_filter_finish(struct offcpu_filter *filter, const struct offcpu_charge_options *options,
                         const struct offcpu_symbols *symbols, const struct offcpu_output *output)
{
    if (held_ran_out_of_memory(&filter->held))
        return -ENOMEM;
    held_sort(&filter->held);
    if (run_survey(filter, symbols))
        return -ENOMEM;

    const struct offcpu_writer_host host = {sizeof(host), filter, current_frames, reserve_event};
    filter->output = output;
    filter->writer = offcpu_writer_new(filter->survey, options, &host, output);
    if (!filter->writer)
        return -ENOMEM;
    send_events(filter);
    return run_writer(filter, symbols);
}
