#include "symbols/changes.h"

#include "perfdata/fields.h"

struct listed_id {
    const char *path;
    struct build_id id;
    bool has_several; /* containers can have several builds at one path */
};

void changes_deinit(struct changes *changes)
{
    held_records_deinit(&changes->held);
    texts_deinit(&changes->paths);
    table_deinit(&changes->listed_ids);
}

static const char *keep(struct changes *changes, const char *path)
{
    texts_add_printable(&changes->paths, path);
    return texts_take(&changes->paths);
}

static void list_id(struct changes *changes, const struct stored_record *record)
{
    struct build_id id;
    const char *path = read_listed_build_id(record, &id);
    path = path ? keep(changes, path) : NULL;
    struct listed_id *listed = path ? TABLE_OBTAIN(&changes->listed_ids, struct listed_id, &path) : NULL;
    if (!listed)
        return;
    listed->has_several |= *listed->id.text && !is_same_build(&listed->id, &id);
    listed->id = id;
}

const struct build_id *changes_listed_id(struct changes *changes, const char *path)
{
    const struct listed_id *listed = table_find(&changes->listed_ids, &(const char *){keep(changes, path)});
    return listed && !listed->has_several ? &listed->id : NULL;
}

static bool is_change(const struct stored_record *record)
{
    struct bytes body = record->body;
    /* With this flag, a process existed at the start and lists its own mappings. A thread has its parent's pid. */
    if (record->type == PERF_RECORD_FORK) {
        uint32_t pid = bytes_u32(&body);
        return !(record->misc & PERF_RECORD_MISC_FORK_EXEC) && pid != bytes_u32(&body);
    }
    return record->type == PERF_RECORD_MMAP || record->type == PERF_RECORD_MMAP2 ||
           record->type == PERF_RECORD_KSYMBOL ||
           (record->type == PERF_RECORD_COMM && record->misc & PERF_RECORD_MISC_COMM_EXEC);
}

static bool take_record(void *context, const struct stored_record *record)
{
    struct changes *changes = context;
    struct offcpu_place place;
    if (record->type == RECORD_BUILD_ID)
        list_id(changes, record);
    if (!is_change(record) || !read_place(changes->recording, record, &place))
        return true;
    return held_records_add(&changes->held, place.time, record);
}

enum walk_end changes_read(struct changes *changes, const struct recording *recording)
{
    changes->recording = recording;
    struct array room = {0};
    for (struct bytes list = recording_feature(recording, FEATURE_BUILD_IDS, &room); list.left;) {
        const struct stored_record record = take_stored_record(&list);
        list_id(changes, &record);
    }
    array_deinit(&room);

    enum walk_end end = recording_walk(recording, take_record, changes);
    held_records_sort(&changes->held);
    return end == WALK_WAS_STOPPED || changes->paths.out_of_memory ? WALK_LACKS_MEMORY : end;
}

void changes_visit(struct changes *changes, void (*visit)(void *context, const struct change *change), void *context)
{
    ARRAY_FOR_EACH (const struct held_record, each, &changes->held.order) {
        struct change change = {each->time, .record = held_records_read(&changes->held, each)};
        struct bytes body = change.record.body;
        struct mapping *mapping = &change.mapping;
        if (change.record.type == PERF_RECORD_FORK || change.record.type == PERF_RECORD_COMM) {
            change.pid = (int32_t)bytes_u32(&body);
            change.parent_pid = change.record.type == PERF_RECORD_FORK ? (int32_t)bytes_u32(&body) : 0;
        } else if (!read_mapping(&change.record, mapping) || mapping->pid <= 0) {
            mapping->path = NULL;
        } else if (!*mapping->id.text) {
            const struct build_id *listed = changes_listed_id(changes, mapping->path);
            mapping->id = listed ? *listed : mapping->id;
        }
        visit(context, &change);
    }
}
