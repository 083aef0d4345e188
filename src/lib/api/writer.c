/* The host of a charger: keeps its stacks and delayed messages, and encodes what it sends. */
#include "base/lists.h"
#include "base/queue.h"
#include "hotspot/wire.h"
#include "offcpuhost.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#define SPIKE_EVENT "spikes (ns)"
#define SLOW_REQUEST_EVENT "slow request time (ns)"
#define HELD_UP_EVENT "held-up time (ns)"

/* The kind of a frame whose name is complete */
static const char whole_frame[] = "";

struct offcpu_writer {
    const struct offcpu_survey *survey;
    struct offcpu_charger *charger;
    struct offcpu_writer_host host;
    struct offcpu_output output;
    struct lists stacks;
    struct queue kept;
    struct table definitions;
    struct wire wire;
    bool out_of_memory;
};

/* A leaf frame, or without a kind an event of ours. Equal names have the same address. */
struct definition {
    struct definition_key {
        uint64_t kind;
        uint64_t name;
    } key;
    int32_t id;
    bool is_sent;
};

static void send_wire(struct offcpu_writer *writer)
{
    if (!writer->wire.out_of_memory)
        writer->output.send(writer->output.context, writer->wire.bytes.items, writer->wire.bytes.count);
}

static offcpu_stack current_part(struct offcpu_writer *writer, size_t first, size_t end)
{
    size_t count;
    const int32_t *frames = writer->host.current_frames(writer->host.context, &count);
    if (end > count)
        end = count;
    return first < end ? lists_intern(&writer->stacks, frames + first, end - first, sizeof(*frames))
                       : OFFCPU_EMPTY_STACK;
}

static offcpu_stack current_stack(void *context, size_t skipped_frames)
{
    return current_part(context, skipped_frames, SIZE_MAX);
}

static offcpu_stack current_inside(void *context, size_t frame_count)
{
    return current_part(context, 0, frame_count);
}

static void send_kept(void *context)
{
    struct offcpu_writer *writer = context;
    size_t size;
    const void *message = queue_pop(&writer->kept, &size);
    if (size)
        writer->output.send(writer->output.context, message, size);
}

static void send_switch(void *context, const struct offcpu_place *place, bool out)
{
    struct offcpu_writer *writer = context;
    wire_switch(&writer->wire, place, out);
    send_wire(writer);
}

static int32_t define_leaf(struct offcpu_writer *writer, const char *kind, const char *name)
{
    if (kind == whole_frame)
        return writer->output.define_frame(writer->output.context, name);
    char *text;
    if (asprintf(&text, "[%s] %s", kind, name) < 0) {
        writer->out_of_memory = true;
        return 0;
    }
    int32_t id = writer->output.define_frame(writer->output.context, text);
    free(text);
    return id;
}

static int32_t define_event(struct offcpu_writer *writer, const char *name)
{
    int32_t id = writer->host.reserve_event(writer->host.context);
    wire_event(&writer->wire, id, writer->output.define_string(writer->output.context, name));
    send_wire(writer);
    return id;
}

static int32_t id_of(struct offcpu_writer *writer, const char *kind, const char *name)
{
    const struct definition_key key = {(uintptr_t)kind, (uintptr_t)name};
    struct definition *definition = TABLE_OBTAIN(&writer->definitions, struct definition, &key);
    writer->out_of_memory |= !definition;
    if (!definition)
        return 0;
    if (!definition->is_sent)
        definition->id = kind ? define_leaf(writer, kind, name) : define_event(writer, name);
    definition->is_sent = true;
    return definition->id;
}

static int32_t event_of(struct offcpu_writer *writer, const struct offcpu_sample *sample)
{
    if (sample->column == OFFCPU_COLUMN_EVENT)
        return (int32_t)sample->event;
    if (sample->column == OFFCPU_COLUMN_SPIKE)
        return id_of(writer, NULL, SPIKE_EVENT);
    if (sample->column == OFFCPU_COLUMN_HELD_UP)
        return id_of(writer, NULL, HELD_UP_EVENT);
    if (sample->column == OFFCPU_COLUMN_SLOW_REQUESTS)
        return id_of(writer, NULL, SLOW_REQUEST_EVENT);
    if (sample->column == OFFCPU_COLUMN_WAIT || !sample->leaf)
        return id_of(writer, NULL, WIRE_WAIT_EVENT);
    return id_of(writer, NULL, offcpu_kind_column_name(sample->leaf->kind));
}

static struct wire_frames frames_of(const struct offcpu_writer *writer, offcpu_stack stack)
{
    struct wire_frames frames;
    frames.ids = lists_at(&writer->stacks, stack, &frames.count);
    return frames;
}

static void send_sample(void *context, const struct offcpu_sample *sample, const struct offcpu_sample_top *top)
{
    struct offcpu_writer *writer = context;
    int32_t leaf = 0;
    if (sample->leaf)
        leaf = id_of(writer, offcpu_kind_name(sample->leaf->kind), sample->leaf->name);
    else if (top->wait)
        leaf = id_of(writer, "wait", top->wait);
    int32_t culprit = top->culprit ? id_of(writer, whole_frame, top->culprit) : 0;
    const struct wire_cost cost = {event_of(writer, sample), sample->cost, top->padding};
    const struct wire_frames parts[] = {frames_of(writer, top->inside),
                                        {&culprit, top->culprit != NULL},
                                        {&leaf, sample->leaf || top->wait},
                                        frames_of(writer, sample->stack)};
    wire_sample(&writer->wire, &sample->place, parts, sizeof(parts) / sizeof(*parts), &cost);
    send_wire(writer);
}

struct offcpu_writer *offcpu_writer_new(struct offcpu_survey *survey, const struct offcpu_charge_options *options,
                                        const struct offcpu_writer_host *host, const struct offcpu_output *output)
{
    struct offcpu_writer *writer = malloc(sizeof(*writer));
    if (!writer)
        return NULL;
    *writer = (struct offcpu_writer){.survey = survey, .host = *host, .output = *output};
    writer->charger =
        offcpu_charger_new(survey, options, &(struct offcpu_host){writer, current_stack, send_kept, NULL, send_switch});
    if (!writer->charger) {
        free(writer);
        return NULL;
    }
    offcpu_charger_extend(writer->charger, &(struct offcpu_host_extension){sizeof(struct offcpu_host_extension),
                                                                           current_inside, send_sample, true});
    return writer;
}

void offcpu_writer_free(struct offcpu_writer *writer)
{
    if (!writer)
        return;
    offcpu_charger_free(writer->charger);
    lists_deinit(&writer->stacks);
    queue_deinit(&writer->kept);
    table_deinit(&writer->definitions);
    wire_deinit(&writer->wire);
    free(writer);
}

/* hotspot makes a column for each name, and the waits' is there anyway. */
const char *offcpu_writer_event_name(const struct offcpu_writer *writer, size_t event)
{
    return offcpu_charger_hides_event(writer->charger, event) ? WIRE_WAIT_EVENT : NULL;
}

static int checked(const struct offcpu_writer *writer, int result)
{
    return writer->out_of_memory || writer->stacks.out_of_memory || writer->wire.out_of_memory ? -ENOMEM : result;
}

int offcpu_writer_feed(struct offcpu_writer *writer, const struct offcpu_record *record)
{
    return checked(writer, offcpu_charger_feed(writer->charger, record));
}

int offcpu_writer_keep(struct offcpu_writer *writer, const void *message, size_t size)
{
    return queue_push(&writer->kept, message, size) ? 0 : -ENOMEM;
}

static bool has_doubtful_softirqs(const struct offcpu_survey *survey)
{
    const struct offcpu_row *row;
    for (size_t i = 0; (row = offcpu_survey_row(survey, i)); i++) {
        if (row->kind == OFFCPU_SOFTIRQ && (row->method != OFFCPU_MEASURED || offcpu_survey_row_bias(survey, i)))
            return true;
    }
    return false;
}

static void send_notice(struct offcpu_writer *writer, const struct offcpu_message *message, bool wants_notes)
{
    if (message->severity != OFFCPU_WARNING && !wants_notes)
        return;
    char *text;
    if (asprintf(&text, "%s: %s", offcpu_severity_name(message->severity), message->text) < 0) {
        writer->out_of_memory = true;
        return;
    }
    writer->output.send_notice(writer->output.context, message->severity, text);
    free(text);
}

int offcpu_writer_finish(struct offcpu_writer *writer)
{
    if (offcpu_charger_finish(writer->charger))
        return -ENOMEM;
    bool wants_all = writer->output.wants_all_notes;
    bool is_in_doubt = has_doubtful_softirqs(writer->survey);
    const struct offcpu_message *message;
    for (size_t i = 0; (message = offcpu_survey_message(writer->survey, i)); i++)
        send_notice(writer, message, wants_all || is_in_doubt);
    for (size_t i = 0; (message = offcpu_charger_message(writer->charger, i)); i++)
        send_notice(writer, message, wants_all);
    return checked(writer, 0);
}
