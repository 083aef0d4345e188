#include "perfdata/recording.h"

#include "base/saturate.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* Sections can overlap, so the file's size alone would not bound the memory. */
#define MAX_IDS (1 << 24)

struct event_number {
    uint64_t id;
    size_t index;
};

struct opening {
    struct recording *recording;
    struct failure *failure;
    size_t id_count;
};

static bool add_event(struct opening *opening, struct bytes attributes, struct bytes ids)
{
    struct recording *recording = opening->recording;
    opening->id_count += ids.left / WORD_SIZE;
    if (attributes.left < PERF_ATTR_SIZE_VER0 || ids.has_overrun || opening->id_count > MAX_IDS)
        return fail(opening->failure, "Its list of events is damaged.");
    struct stored_event *event = array_append(&recording->events, sizeof(*event));
    if (!event)
        return fail(opening->failure, "%s", strerror(ENOMEM));
    size_t size = at_most(attributes.left, sizeof(event->stored));
    bytes_copy(&attributes, event->stored, size);
    event->attributes.size = (uint32_t)size;

    while (ids.left >= WORD_SIZE) {
        uint64_t id = bytes_u64(&ids);
        struct event_number *number = TABLE_OBTAIN(&recording->events_by_id, struct event_number, &id);
        uint64_t *kept = number ? array_append(&event->ids, sizeof(*kept)) : NULL;
        if (!kept)
            return fail(opening->failure, "%s", strerror(ENOMEM));
        *kept = id;
        number->index = recording->events.count - 1;
    }
    return true;
}

static void read_header(struct opening *opening)
{
    struct recording *recording = opening->recording;
    const struct perf_file *file = &recording->file;
    struct array room = {0};
    struct array id_room = {0};
    struct bytes events = perf_file_load(file, file->header.events, &room);
    while (events.left && !*opening->failure->cause) {
        struct bytes attributes =
            bytes_take_part(&events, saturating_difference(file->header.event_size, sizeof(struct perf_section)));
        struct perf_section ids;
        bytes_copy(&events, &ids, sizeof(ids));
        add_event(opening, attributes, perf_file_load(file, ids, &id_room));
    }
    array_deinit(&room);
    array_deinit(&id_room);

    for (unsigned feature = 0; feature < FEATURE_COUNT; feature++) {
        if (!perf_file_feature(file, feature, &recording->features[feature]))
            recording->features[feature] = (struct perf_section){0};
    }
}

static bool take_pipe_header(void *context, const struct stored_record *record)
{
    struct opening *opening = context;
    struct bytes body = record->body;
    if (record->type == RECORD_ATTRIBUTES) {
        struct bytes start = body;
        bytes_take(&start, offsetof(struct perf_event_attr, size));
        struct bytes attributes = bytes_take_part(&body, bytes_u32(&start));
        return add_event(opening, attributes, body);
    }
    if (record->type == RECORD_TRACING_DATA)
        opening->recording->features[FEATURE_TRACING_DATA] = record->attached;
    uint64_t feature = record->type == RECORD_FEATURE ? bytes_u64(&body) : FEATURE_COUNT;
    if (feature < FEATURE_COUNT)
        opening->recording->features[feature] = (struct perf_section){record->offset + WORD_SIZE, body.left};
    return record->type != PERF_RECORD_SAMPLE && record->type != RECORD_FINISHED_ROUND;
}

static bool add_part(struct recording *recording, const struct perf_file *file, const char *name)
{
    struct recording_part *part = array_append(&recording->parts, sizeof(*part));
    if (!part)
        return false;
    *part = (struct recording_part){*file, .records = file->header.data};
    snprintf(part->name, sizeof(part->name), "%s", name);
    return true;
}

static int is_further_part(const struct dirent *entry)
{
    return fnmatch("data.+([0-9])", entry->d_name, FNM_EXTMATCH) == 0;
}

static void add_further_parts(struct recording *recording, struct failure *failure)
{
    char link[64];
    char header[PATH_MAX];
    snprintf(link, sizeof(link), "/proc/self/fd/%d", recording->file.descriptor);
    int folder = realpath(link, header) ? open(dirname(header), O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
    struct dirent **entries = NULL;
    int count = folder < 0 ? -1 : scandirat(folder, ".", &entries, is_further_part, versionsort);
    if (count < 0)
        fail(failure, "Its folder cannot be read: %s", strerror(errno));
    for (int i = 0; i < count; i++) {
        const char *name = entries[i]->d_name;
        const struct perf_file part = {.descriptor = openat(folder, name, O_RDONLY | O_NONBLOCK | O_CLOEXEC)};
        if (part.descriptor < 0 || !add_part(recording, &part, name))
            fail(failure, "%s cannot be read: %s", name, strerror(errno));
        free(entries[i]);
    }
    free(entries);
    if (folder >= 0)
        close(folder);
}

bool recording_open(struct recording *recording, int descriptor, struct failure *failure)
{
    *recording = (struct recording){0};
    if (!perf_file_init(&recording->file, descriptor))
        return fail(failure, "It is no perf.data.");
    if (recording->file.is_swapped)
        return fail(failure, "It has the other byte order.");
    struct opening opening = {recording, failure, 0};
    if (recording->file.is_pipe)
        walk_plain_records(&recording->file, take_pipe_header, &opening);
    else
        read_header(&opening);

    bool is_folder = has_feature(&recording->file.header.features, FEATURE_FOLDER);
    if (!add_part(recording, &recording->file, is_folder ? "data" : ""))
        fail(failure, "%s", strerror(ENOMEM));
    else if (is_folder)
        add_further_parts(recording, failure);
    return !*failure->cause && (recording->events.count || fail(failure, "It describes no event."));
}

void recording_close(struct recording *recording)
{
    ARRAY_FOR_EACH (struct stored_event, event, &recording->events)
        array_deinit(&event->ids);
    ARRAY_FOR_EACH (const struct recording_part, part, &recording->parts) {
        if (part->file.descriptor != recording->file.descriptor)
            close(part->file.descriptor);
    }
    array_deinit(&recording->events);
    array_deinit(&recording->parts);
    table_deinit(&recording->events_by_id);
}

const struct stored_event *recording_event(const struct recording *recording, uint64_t id)
{
    const struct stored_event *events = recording->events.items;
    const struct event_number *number = table_find(&recording->events_by_id, &id);
    return number ? &events[number->index] : !id || recording->events.count == 1 ? events : NULL;
}

struct bytes recording_feature(const struct recording *recording, enum perf_feature feature, struct array *room)
{
    return recording->features[feature].offset ? perf_file_load(&recording->file, recording->features[feature], room)
                                               : (struct bytes){.has_overrun = true};
}

const char *recording_text(const struct recording *recording, enum perf_feature feature, struct array *room)
{
    struct bytes bytes = recording_feature(recording, feature, room);
    return bytes_sized_string(&bytes);
}

enum walk_end recording_walk(const struct recording *recording, record_visitor *visit, void *context)
{
    enum walk_end worst = WALK_IS_WHOLE;
    ARRAY_FOR_EACH (const struct recording_part, part, &recording->parts) {
        enum walk_end end = walk_records(&part->file, part->records, visit, context);
        if (!has_reached_end(end))
            return end;
        worst = end ? end : worst;
    }
    return worst;
}
