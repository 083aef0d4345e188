#include "pack/needs.h"

#include "os/mappingbody.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define RECORD_HEADER_BUILD_ID 67
#define MMAP_PATH_AT 32

struct binary_number {
    struct binary_key {
        const char *path;
        const char *id;
        uint64_t inode;
    } key;
    size_t number; /* from 1 */
};

struct header_ids {
    const char *path;
    struct array ids;
};

struct build_id_body {
    int32_t pid;
    unsigned char bytes[BUILD_ID_SIZE];
    uint8_t size[4];
};

void needs_deinit(struct needs *needs)
{
    ARRAY_FOR_EACH (struct needed_binary, binary, &needs->binaries)
        array_deinit(&binary->pids);
    TABLE_FOR_EACH (struct header_ids, entry, &needs->header_ids)
        array_deinit(&entry->ids);
    array_deinit(&needs->binaries);
    table_deinit(&needs->processes);
    table_deinit(&needs->binary_numbers);
    table_deinit(&needs->header_ids);
    texts_deinit(&needs->texts);
}

static const char *keep(struct needs *needs, const char *text)
{
    texts_add_printable(&needs->texts, text);
    return texts_take(&needs->texts);
}

static void append(struct needs *needs, struct array *array, const void *item, size_t size)
{
    void *slot = array_append(array, size);
    needs->out_of_memory |= !slot;
    if (slot)
        memcpy(slot, item, size);
}

static void take_header_id(void *context, const struct perf_event_header *record)
{
    struct needs *needs = context;
    const struct build_id_body *body = (const struct build_id_body *)(record + 1);
    const char *path = record->size > sizeof(*record) + sizeof(*body) ? keep(needs, (const char *)(body + 1)) : NULL;
    struct header_ids *entry = path ? TABLE_OBTAIN(&needs->header_ids, struct header_ids, &path) : NULL;
    if (!entry)
        return;
    /* Older perfs pad a shorter one with zeros. */
    size_t size = record->misc & BUILD_ID_HAS_SIZE ? *body->size : BUILD_ID_SIZE;
    while (!(record->misc & BUILD_ID_HAS_SIZE) && size > 8 && memcmp(body->bytes + size - 4, (char[4]){0}, 4) == 0)
        size -= 4;
    struct build_id id;
    build_id_from_bytes(&id, body->bytes, size);
    append(needs, &entry->ids, &id, sizeof(id));
}

void needs_take_header(struct needs *needs, const struct perf_file *file)
{
    struct perf_section section;
    if (perf_file_feature(file, FEATURE_BUILD_IDS, &section) && section.size)
        visit_records(file->descriptor, section, take_header_id, needs);
}

static struct needed_process *obtain_process(struct needs *needs, int32_t pid)
{
    struct needed_process *process = TABLE_OBTAIN(&needs->processes, struct needed_process, &(uint64_t){(uint32_t)pid});
    needs->out_of_memory |= !process;
    return process;
}

static void add_binary(struct needs *needs, struct needed_binary wanted, int32_t pid)
{
    const struct binary_key key = {wanted.path, keep(needs, wanted.id.text), wanted.inode};
    struct binary_number *known = wanted.path ? TABLE_OBTAIN(&needs->binary_numbers, struct binary_number, &key) : NULL;
    needs->out_of_memory |= !known;
    if (known && !known->number) {
        append(needs, &needs->binaries, &wanted, sizeof(wanted));
        known->number = needs->binaries.count;
    }
    if (needs->out_of_memory)
        return;
    struct needed_binary *binary = array_at(&needs->binaries, known->number - 1, sizeof(*binary));
    const int32_t *latest = array_at(&binary->pids, binary->pids.count - 1, sizeof(pid));
    if (!latest || *latest != pid)
        append(needs, &binary->pids, &pid, sizeof(pid));
}

static bool holds_generated_code(const char *path, const struct build_id *id)
{
    static const char *const prefixes[] = {"//anon", "/dev/zero", "/memfd:", "/anon_hugepage",
                                           "/SYSV",  "[heap]",    "[stack",  "[anon"};
    for (size_t i = 0; !*id->text && i < sizeof(prefixes) / sizeof(*prefixes); i++) {
        if (strncmp(path, prefixes[i], strlen(prefixes[i])) == 0)
            return true;
    }
    return false;
}

static void take_mapping(struct needs *needs, const struct perf_event_header *record)
{
    const struct mapping_body *body = (const struct mapping_body *)(record + 1);
    size_t path_at = record->type == PERF_RECORD_MMAP2 ? sizeof(*body) : MMAP_PATH_AT;
    if (record->size <= sizeof(*record) + path_at || body->pid <= 0 || record->misc & PERF_RECORD_MISC_MMAP_DATA)
        return;
    const char *path = (const char *)body + path_at;
    struct needed_binary binary = {0};
    if (record->type == PERF_RECORD_MMAP2 && record->misc & PERF_RECORD_MISC_MMAP_BUILD_ID)
        build_id_from_bytes(&binary.id, body->build_id, *body->build_id_size);
    else if (record->type == PERF_RECORD_MMAP2)
        binary.inode = body->inode;

    struct needed_process *process = obtain_process(needs, body->pid);
    if (process && holds_generated_code(path, &binary.id)) {
        process->has_generated_code = true;
    } else if (*path == '/' || strcmp(path, VDSO_NAME) == 0) {
        binary.path = keep(needs, path);
        add_binary(needs, binary, body->pid);
    }
}

static void take_fork(struct needs *needs, const struct perf_event_header *record)
{
    const int32_t *pids = (const int32_t *)(record + 1);
    if (record->size < sizeof(*record) + 2 * sizeof(*pids) || pids[0] == pids[1])
        return;
    const struct needed_process *parent = table_find(&needs->processes, &(uint64_t){(uint32_t)pids[1]});
    struct needed_process *child = parent && parent->has_generated_code ? obtain_process(needs, pids[0]) : NULL;
    if (child)
        child->has_generated_code = true;
}

void needs_take_record(void *context, const struct perf_event_header *record)
{
    if (record->type == PERF_RECORD_MMAP || record->type == PERF_RECORD_MMAP2)
        take_mapping(context, record);
    else if (record->type == PERF_RECORD_FORK)
        take_fork(context, record);
    else if (record->type == RECORD_HEADER_BUILD_ID)
        take_header_id(context, record);
}

struct build_id needs_kernel_id(struct needs *needs)
{
    const struct header_ids *entry = table_find(&needs->header_ids, &(const char *){keep(needs, KERNEL_NAME)});
    return entry && entry->ids.count ? *(const struct build_id *)entry->ids.items : (struct build_id){""};
}

void needs_finish(struct needs *needs)
{
    for (size_t i = 0, count = needs->binaries.count; i < count; i++) {
        const struct needed_binary first = *(struct needed_binary *)array_at(&needs->binaries, i, sizeof(first));
        const struct header_ids *entry = *first.id.text ? NULL : table_find(&needs->header_ids, &first.path);
        if (!entry || !entry->ids.count)
            continue;
        /* Containers can have several builds at one path. */
        const struct build_id *ids = entry->ids.items;
        ((struct needed_binary *)needs->binaries.items)[i].id = *ids;
        for (size_t other = 1; other < entry->ids.count; other++) {
            ARRAY_FOR_EACH (const int32_t, pid, &first.pids)
                add_binary(needs, (struct needed_binary){first.path, .id = ids[other]}, *pid);
        }
    }
    needs->out_of_memory |= needs->texts.out_of_memory;
}
