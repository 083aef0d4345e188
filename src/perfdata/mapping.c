#include "perfdata/mapping.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#define DELETED " (deleted)"

bool is_anonymous(const struct mapping *mapping)
{
    static const char *const prefixes[] = {ANONYMOUS_NAME, "/dev/zero", "/anon_hugepage", "/SYSV"};
    for (size_t i = 0; i < sizeof(prefixes) / sizeof(*prefixes); i++) {
        if (strncmp(mapping->path, prefixes[i], strlen(prefixes[i])) == 0)
            return true;
    }
    return *mapping->path != '/' && strcmp(mapping->path, VDSO_NAME) != 0;
}

bool read_mapping(const struct stored_record *record, struct mapping *mapping)
{
    if (record->type != PERF_RECORD_MMAP && record->type != PERF_RECORD_MMAP2)
        return false;
    struct bytes body = record->body;
    *mapping = (struct mapping){.pid = (int32_t)bytes_u32(&body), .flags = MAP_PRIVATE};
    mapping->tid = (int32_t)bytes_u32(&body);
    mapping->start = bytes_u64(&body);
    mapping->end = mapping->start + bytes_u64(&body);
    mapping->offset = bytes_u64(&body);
    mapping->protection = record->misc & PERF_RECORD_MISC_MMAP_DATA ? PROT_READ : PROT_READ | PROT_EXEC;
    if (record->type == PERF_RECORD_MMAP2 && record->misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
        unsigned char id[sizeof(uint32_t) + BUILD_ID_SIZE];
        bytes_copy(&body, id, sizeof(id));
        build_id_from_bytes(&mapping->id, id + sizeof(uint32_t), *id);
    } else if (record->type == PERF_RECORD_MMAP2) {
        mapping->device[0] = bytes_u32(&body);
        mapping->device[1] = bytes_u32(&body);
        mapping->inode = bytes_u64(&body);
        mapping->generation = bytes_u64(&body);
    }
    if (record->type == PERF_RECORD_MMAP2) {
        /* Some of the records that perf makes up have no protection. */
        uint32_t protection = bytes_u32(&body);
        mapping->protection = protection ? protection : mapping->protection;
        mapping->flags = bytes_u32(&body);
    }
    mapping->path = bytes_string(&body);
    return !body.has_overrun;
}

static bool parse_line(char *line, struct mapping *mapping)
{
    mapping->start = strtoul(line, &line, 16);
    mapping->end = strtoul(line + (*line == '-'), &line, 16);
    if (strlen(line) <= strlen(" r-xp "))
        return false;
    mapping->protection =
        (line[1] == 'r' ? PROT_READ : 0) | (line[2] == 'w' ? PROT_WRITE : 0) | (line[3] == 'x' ? PROT_EXEC : 0);
    mapping->flags = line[4] == 'p' ? MAP_PRIVATE : MAP_SHARED;
    mapping->offset = strtoul(line + strlen(" r-xp"), &line, 16);
    mapping->device[0] = (uint32_t)strtoul(line, &line, 16);
    mapping->device[1] = (uint32_t)strtoul(line + (*line == ':'), &line, 16);
    mapping->inode = strtoul(line, &line, 10);

    char *path = line + strspn(line, " ");
    size_t length = strcspn(path, "\n");
    path[length] = '\0';
    if (length > strlen(DELETED) && strcmp(path + length - strlen(DELETED), DELETED) == 0)
        path[length - strlen(DELETED)] = '\0';
    mapping->path = *path ? path : ANONYMOUS_NAME;
    return true;
}

void list_mappings(int32_t pid, int32_t tid, mapping_visitor *visit, void *context)
{
    char path[64];
    snprintf(path, sizeof(path), "/proc/%d/task/%d/maps", pid, tid);
    FILE *maps = fopen(path, "re");
    if (!maps)
        return;
    char *line = NULL;
    for (size_t capacity = 0; getline(&line, &capacity, maps) > 0;) {
        struct mapping mapping = {.pid = pid, .tid = tid};
        if (parse_line(line, &mapping))
            visit(context, &mapping);
    }
    free(line);
    fclose(maps);
}

struct mapping_body encode_mapping(const struct mapping *mapping, uint16_t *misc)
{
    struct mapping_body body = {mapping->pid,           mapping->tid,
                                mapping->start,         mapping->end - mapping->start,
                                mapping->offset,        .protection = mapping->protection,
                                .flags = mapping->flags};
    *misc |= is_code(mapping) ? 0 : PERF_RECORD_MISC_MMAP_DATA;
    if (*mapping->id.text) {
        *misc |= PERF_RECORD_MISC_MMAP_BUILD_ID;
        *body.build_id_size = (uint8_t)build_id_to_bytes(&mapping->id, body.build_id);
    } else {
        memcpy(body.device, mapping->device, sizeof(body.device));
        body.inode = mapping->inode;
        body.generation = mapping->generation;
    }
    return body;
}
