#include "os/kallsyms.h"

#include "os/perffile.h"

#include <errno.h>
#include <fnmatch.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#define WORD sizeof(uint64_t)

/* Within a record */
#define SIZE_AT 6
#define ADDRESS_AT 16
#define MMAP_NAME_AT 40
#define MMAP2_NAME_AT 72

#define RECORD_TRACING_DATA 66

/* perf names the mapping after one symbol, and gives that symbol's address as the offset. */
struct kernel_mapping {
    char name[64];
    uint64_t symbol_address;
    uint64_t end;
};

static bool read_mapping(const struct perf_file *file, uint64_t record, uint64_t type, struct kernel_mapping *mapping)
{
    uint64_t start;
    uint64_t length;
    uint64_t name = record + (type == PERF_RECORD_MMAP ? MMAP_NAME_AT : MMAP2_NAME_AT);
    *mapping = (struct kernel_mapping){0};
    if (pread(file->descriptor, mapping->name, sizeof(mapping->name) - 1, (off_t)name) < 0 ||
        strncmp(mapping->name, KERNEL_NAME, strlen(KERNEL_NAME)) != 0 ||
        !perf_file_number(file, record + ADDRESS_AT, WORD, &start) ||
        !perf_file_number(file, record + ADDRESS_AT + WORD, WORD, &length) ||
        !perf_file_number(file, record + ADDRESS_AT + 2 * WORD, WORD, &mapping->symbol_address))
        return false;
    mapping->end = start + length;
    return mapping->symbol_address;
}

/* perf never compresses it. It is among the first records, or with --tail-synthesize among the last. */
static bool find_mapping(int descriptor, struct kernel_mapping *mapping)
{
    struct perf_file file;
    if (!perf_file_init(&file, descriptor))
        return false;
    uint64_t end = file.data.size ? file.data.offset + file.data.size : INT64_MAX;
    uint64_t type;
    uint64_t size;
    for (uint64_t at = file.data.offset;
         at < end && perf_file_number(&file, at, sizeof(uint32_t), &type) &&
         perf_file_number(&file, at + SIZE_AT, sizeof(uint16_t), &size) && size >= sizeof(struct perf_event_header);
         at += size) {
        uint64_t attached;
        if ((type == PERF_RECORD_MMAP || type == PERF_RECORD_MMAP2) && read_mapping(&file, at, type, mapping))
            return true;
        if (type == RECORD_TRACING_DATA && perf_file_number(&file, at + WORD, sizeof(uint32_t), &attached))
            size += attached;
    }
    return false;
}

/*
 * The start moves with each boot, unless that is turned off, and the size changes with the build. perf ends the mapping
 * at _etext or _edata. A list that was cut down to some symbols may have neither.
 */
static bool has_same_layout(FILE *list, const struct kernel_mapping *mapping)
{
    const char *symbol = mapping->name + strlen(KERNEL_NAME);
    bool has_start = false;
    bool has_end = mapping->end == UINT64_MAX;
    bool lists_end = false;
    for (char line[1024]; !(has_start && has_end) && fgets(line, sizeof(line), list);) {
        line[strcspn(line, "\r\n")] = '\0';
        const char *space = strrchr(line, ' ');
        if (!space || space[1] != '_')
            continue;
        uint64_t address = strtoull(line, NULL, 16);
        has_start |= address == mapping->symbol_address && strcmp(space + 1, symbol) == 0;
        if (strcmp(space + 1, "_etext") == 0 || strcmp(space + 1, "_edata") == 0) {
            lists_end = true;
            has_end |= address == mapping->end;
        }
    }
    return has_start && (has_end || !lists_end);
}

bool kallsyms_fit_recording(const char *path, int descriptor)
{
    struct kernel_mapping mapping;
    FILE *list = find_mapping(descriptor, &mapping) ? fopen(path, "re") : NULL;
    bool fits = list && has_same_layout(list, &mapping);
    if (list)
        fclose(list);
    return fits;
}

static bool is_list(const char *recording, size_t length, char path[PATH_MAX])
{
    struct stat status;
    return snprintf(path, PATH_MAX, "%.*s" SAVED_KALLSYMS_ENDING, (int)length, recording) < PATH_MAX &&
           stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

bool locate_saved_kallsyms(const char *recording, char path[PATH_MAX])
{
    char real[PATH_MAX];
    if (!realpath(recording, real))
        return false;
    if (is_list(real, strlen(real), path))
        return true;
    /* It may have been packed since, or be the header of a folder. */
    if (fnmatch("*.@(gz|xz|zst)", real, FNM_EXTMATCH) == 0)
        return is_list(real, (size_t)(strrchr(real, '.') - real), path);
    return fnmatch("?*/data", real, 0) == 0 && is_list(real, (size_t)(strrchr(real, '/') - real), path);
}

bool find_saved_kallsyms(const char *recording, int descriptor, char path[PATH_MAX], struct failure *mismatch)
{
    if (!locate_saved_kallsyms(recording, path))
        return false;
    const char *name = strrchr(path, '/') + 1;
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

/* A position in the tracing data. A read past its end sets `at` beyond that for good. */
struct tracing_data {
    struct perf_file file;
    uint64_t at;
    uint64_t end;
};

static uint64_t take_number(struct tracing_data *data, size_t size)
{
    uint64_t number = 0;
    bool is_read = data->at + size <= data->end && perf_file_number(&data->file, data->at, size, &number);
    data->at = is_read ? data->at + size : data->end + 1;
    return number;
}

static void skip_name(struct tracing_data *data)
{
    while (take_number(data, 1))
        continue;
}

static void skip_text(struct tracing_data *data)
{
    uint64_t size = take_number(data, WORD);
    data->at = size <= data->end - data->at && data->at <= data->end ? data->at + size : data->end + 1;
}

static void skip_formats(struct tracing_data *data)
{
    for (uint64_t count = take_number(data, sizeof(uint32_t)); count && data->at <= data->end; count--)
        skip_text(data);
}

/* The tracing data has a place for them after the formats, which perf leaves empty. */
static bool find_embedded(int descriptor, struct perf_section *symbols)
{
    struct tracing_data data;
    if (!perf_file_init(&data.file, descriptor) || !perf_file_feature(&data.file, FEATURE_TRACING_DATA, symbols))
        return false;
    data.at = symbols->offset;
    data.end = symbols->offset + symbols->size;
    skip_name(&data);
    /* The byte order, and the sizes of a long and of a page */
    take_number(&data, 2 + sizeof(uint32_t));
    for (int header = 0; header < 2; header++) {
        skip_name(&data);
        skip_text(&data);
    }
    skip_formats(&data);
    /* A BPF recording has one system of events. */
    if (take_number(&data, sizeof(uint32_t)) != 1)
        return false;
    skip_name(&data);
    skip_formats(&data);
    symbols->size = take_number(&data, sizeof(uint32_t));
    symbols->offset = data.at;
    return symbols->size && data.at + symbols->size <= data.end;
}

int open_embedded_kallsyms(int descriptor, char path[PATH_MAX])
{
    struct perf_section symbols;
    int copy = find_embedded(descriptor, &symbols) ? memfd_create("kallsyms", MFD_CLOEXEC) : -1;
    if (copy < 0)
        return -1;
    if (sendfile(copy, descriptor, &(off_t){(off_t)symbols.offset}, symbols.size) != (ssize_t)symbols.size) {
        close(copy);
        return -1;
    }
    snprintf(path, PATH_MAX, "/proc/self/fd/%d", copy);
    return copy;
}
