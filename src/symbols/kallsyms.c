#include "symbols/kallsyms.h"

#include "os/files.h"
#include "perfdata/formats.h"
#include "perfdata/mapping.h"
#include "symbols/recordednames.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* perf names the mapping after one symbol, and gives that symbol's address as the offset. */
struct kernel_mapping {
    char symbol[64];
    uint64_t symbol_address;
    uint64_t end;
};

static bool take_mapping(void *context, const struct stored_record *record)
{
    struct kernel_mapping *kernel = context;
    struct mapping mapping;
    if (!read_mapping(record, &mapping) || strncmp(mapping.path, KERNEL_NAME, strlen(KERNEL_NAME)) != 0)
        return true;
    *kernel = (struct kernel_mapping){.symbol_address = mapping.offset, .end = mapping.end};
    snprintf(kernel->symbol, sizeof(kernel->symbol), "%s", mapping.path + strlen(KERNEL_NAME));
    return !mapping.offset;
}

/* perf never compresses it. It is among the first records, or with --tail-synthesize among the last. */
static bool find_mapping(int descriptor, struct kernel_mapping *mapping)
{
    struct perf_file file;
    return perf_file_init(&file, descriptor) && walk_plain_records(&file, take_mapping, mapping) == WALK_WAS_STOPPED;
}

/*
 * The start moves with each boot, unless that is turned off, and the size changes with the build. perf ends the mapping
 * at _etext or _edata. A list that was cut down to some symbols may have neither.
 */
static bool has_same_layout(FILE *list, const struct kernel_mapping *mapping)
{
    bool has_start = false;
    bool has_end = mapping->end == UINT64_MAX;
    bool lists_end = false;
    for (char line[1024]; !(has_start && has_end) && fgets(line, sizeof(line), list);) {
        line[strcspn(line, "\r\n")] = '\0';
        const char *space = strrchr(line, ' ');
        if (!space || space[1] != '_')
            continue;
        uint64_t address = strtoull(line, NULL, 16);
        has_start |= address == mapping->symbol_address && strcmp(space + 1, mapping->symbol) == 0;
        if (strcmp(space + 1, "_etext") == 0 || strcmp(space + 1, "_edata") == 0) {
            lists_end = true;
            has_end |= address == mapping->end;
        }
    }
    return has_start && (has_end || !lists_end);
}

static bool check_fit(const char *path, int descriptor, struct failure *mismatch)
{
    const char *name = basename(path);
    struct kernel_mapping mapping;
    if (!find_mapping(descriptor, &mapping))
        return fail(mismatch, "Warning: %s is not used, because the recording does not say where the kernel was.",
                    name);
    FILE *list = fopen(path, "re");
    if (!list)
        return fail(mismatch, "Warning: %s is not used: %s", name, strerror(errno));
    bool matches = has_same_layout(list, &mapping);
    fclose(list);
    return matches || fail(mismatch,
                           "Warning: %s is not used, because it is of another kernel or boot, or has no addresses. If "
                           "the kernel is the same, name it with --kallsyms.",
                           name);
}

bool kallsyms_fit_recording(const char *path, int descriptor)
{
    return check_fit(path, descriptor, &(struct failure){""});
}

/* The collector puts them into its tracing data. perf's has none, so there they are among the names. */
static int copy_embedded(int descriptor)
{
    struct perf_file file;
    struct perf_section section;
    struct array room = {0};
    struct bytes list = {0};
    if (perf_file_init(&file, descriptor) && perf_file_feature(&file, FEATURE_TRACING_DATA, &section))
        list = walk_formats(perf_file_load(&file, section, &room), NULL, NULL);
    struct recorded_names *names = list.left ? NULL : recorded_names_read(descriptor, &(struct failure){""});
    if (names)
        list.at = (const unsigned char *)recorded_kernel_symbols(names, &list.left);
    int copy = list.left ? file_of_bytes(list.at, list.left) : -1;
    recorded_names_free(names);
    array_deinit(&room);
    return copy;
}

void kallsyms_choose(struct chosen_kallsyms *chosen, const char *users, const char *recording, int descriptor)
{
    *chosen = (struct chosen_kallsyms){.copy = users ? -1 : copy_embedded(descriptor)};
    if (users)
        snprintf(chosen->path, PATH_MAX, "%s", users);
    else if (chosen->copy >= 0)
        snprintf(chosen->path, PATH_MAX, "/proc/self/fd/%d", chosen->copy);
    else if (!perf_file_init(&(struct perf_file){0}, descriptor) || !locate_saved_kallsyms(recording, chosen->path) ||
             !check_fit(chosen->path, descriptor, &chosen->mismatch))
        *chosen->path = '\0';
}

void kallsyms_close(struct chosen_kallsyms *chosen)
{
    if (chosen->copy >= 0)
        close(chosen->copy);
    chosen->copy = -1;
}
