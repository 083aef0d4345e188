#include "reader/events.h"

#include "base/saturate.h"
#include "offcpuhost.h"
#include "perfdata/extent.h"
#include "perfdata/formats.h"

#include <stdlib.h>

enum room {
    ROOM_EVENTS,
    ROOM_TRACING_DATA,
    ROOM_RELEASE,
    ROOM_ARCHITECTURE,
    ROOM_CPU_ID,
    ROOM_OTHER,
    ROOM_COUNT,
};

struct description {
    const struct recording *recording;
    struct offcpu_perf_event *events;
    struct array formats;
    struct array rooms[ROOM_COUNT]; /* of the texts */
    bool out_of_memory;
};

static void add_names(struct description *description)
{
    struct bytes bytes = recording_feature(description->recording, FEATURE_EVENTS, &description->rooms[ROOM_EVENTS]);
    const size_t count = at_most(bytes_u32(&bytes), description->recording->events.count);
    const uint32_t attributes_size = bytes_u32(&bytes);
    for (size_t i = 0; i < count; i++) {
        bytes_take(&bytes, attributes_size);
        uint32_t id_count = bytes_u32(&bytes);
        description->events[i].name = bytes_sized_string(&bytes);
        bytes_take_items(&bytes, id_count, WORD_SIZE);
    }
}

static void add_groups(struct description *description)
{
    struct bytes bytes = recording_feature(description->recording, FEATURE_GROUPS, &description->rooms[ROOM_OTHER]);
    for (uint32_t count = bytes_u32(&bytes); count && !bytes.has_overrun; count--) {
        bytes_sized_string(&bytes);
        const size_t leader = bytes_u32(&bytes);
        const size_t end = at_most(leader + bytes_u32(&bytes), description->recording->events.count);
        for (size_t i = leader; i < end; i++)
            description->events[i].group = leader + 1;
    }
}

static bool add_format(void *context, const char *system, struct bytes text)
{
    struct description *description = context;
    struct event_format *format = array_append(&description->formats, sizeof(*format));
    if (!format || !event_format_init(format, text)) {
        description->out_of_memory = true;
        return false;
    }
    for (size_t i = 0; i < description->recording->events.count; i++) {
        struct offcpu_perf_event *event = &description->events[i];
        const struct perf_event_attr *attributes = event->attributes;
        if (attributes->type != PERF_TYPE_TRACEPOINT || attributes->config != format->id)
            continue;
        event->system = system;
        event->tracepoint = format->name;
        event->fields = format->fields.items;
        event->field_count = format->fields.count;
    }
    return true;
}

static struct offcpu_survey *describe(struct description *description, const struct pass_options *options)
{
    const struct recording *recording = description->recording;
    struct array *rooms = description->rooms;
    for (size_t i = 0; i < recording->events.count; i++)
        description->events[i] = (struct offcpu_perf_event){
            sizeof(struct offcpu_perf_event),
            .attributes = &((const struct stored_event *)recording->events.items)[i].attributes};
    add_names(description);
    add_groups(description);
    walk_formats(recording_feature(recording, FEATURE_TRACING_DATA, &rooms[ROOM_TRACING_DATA]), add_format,
                 description);

    struct bytes cpu_counts = recording_feature(recording, FEATURE_CPU_COUNTS, &rooms[ROOM_OTHER]);
    const uint32_t available = bytes_u32(&cpu_counts);
    struct offcpu_perf_header header = {sizeof(header),
                                        description->events,
                                        recording->events.count,
                                        BYTE_ORDER == BIG_ENDIAN,
                                        recording_text(recording, FEATURE_RELEASE, &rooms[ROOM_RELEASE]),
                                        recording_text(recording, FEATURE_ARCHITECTURE, &rooms[ROOM_ARCHITECTURE]),
                                        recording_text(recording, FEATURE_CPU_ID, &rooms[ROOM_CPU_ID]),
                                        (uint32_t)at_most(bytes_u32(&cpu_counts), available),
                                        .estimates = options->estimates,
                                        .listener = options->listener};
    read_extent(recording->file.descriptor, &header.start, &header.end);
    return description->out_of_memory ? NULL : offcpu_survey_from_header(&header);
}

struct offcpu_survey *start_survey(const struct recording *recording, const struct pass_options *options)
{
    struct description description = {recording,
                                      .events = calloc(recording->events.count, sizeof(*description.events))};
    struct offcpu_survey *survey = description.events ? describe(&description, options) : NULL;
    ARRAY_FOR_EACH (struct event_format, format, &description.formats)
        event_format_deinit(format);
    array_deinit(&description.formats);
    for (size_t i = 0; i < ROOM_COUNT; i++)
        array_deinit(&description.rooms[i]);
    free(description.events);
    return survey;
}
