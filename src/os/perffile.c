#include "os/perffile.h"

#include <byteswap.h>
#include <endian.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#define WORD sizeof(uint64_t)
#define PIPE_HEADER_SIZE 16
#define FILE_HEADER_SIZE 104
#define ATTRIBUTE_SIZE_AT 16
#define ATTRIBUTES_AT 24
#define DATA_AT 40
#define FEATURES_AT 72

int perf_file_open(const char *path, int mode)
{
    int folder = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0)
        return open(path, mode | O_NONBLOCK | O_CLOEXEC);
    int descriptor = openat(folder, "data", mode | O_NONBLOCK | O_CLOEXEC);
    close(folder);
    return descriptor;
}

bool perf_file_number(const struct perf_file *file, uint64_t offset, size_t size, uint64_t *number)
{
    unsigned char bytes[WORD];
    if (offset > INT64_MAX || pread(file->descriptor, bytes, size, (off_t)offset) != (ssize_t)size)
        return false;
    bool is_big_endian = (BYTE_ORDER == BIG_ENDIAN) != file->is_swapped;
    *number = 0;
    for (size_t i = 0; i < size; i++)
        *number = *number << 8U | bytes[is_big_endian ? i : size - 1 - i];
    return true;
}

static bool read_section(const struct perf_file *file, uint64_t offset, struct perf_section *section)
{
    return perf_file_number(file, offset, WORD, &section->offset) &&
           perf_file_number(file, offset + WORD, WORD, &section->size) && section->offset <= INT64_MAX &&
           section->size <= INT64_MAX - section->offset;
}

bool perf_file_init(struct perf_file *file, int descriptor)
{
    *file = (struct perf_file){.descriptor = descriptor};
    uint64_t magic;
    uint64_t header_size;
    if (!perf_file_number(file, 0, WORD, &magic) || (magic != PERF_FILE_MAGIC && bswap_64(magic) != PERF_FILE_MAGIC))
        return false;
    file->is_swapped = magic != PERF_FILE_MAGIC;
    if (!perf_file_number(file, WORD, WORD, &header_size))
        return false;
    file->is_pipe = header_size == PIPE_HEADER_SIZE;
    file->data.offset = header_size;
    return file->is_pipe ||
           (header_size >= FILE_HEADER_SIZE && perf_file_number(file, ATTRIBUTE_SIZE_AT, WORD, &file->attribute_size) &&
            read_section(file, ATTRIBUTES_AT, &file->attributes) && read_section(file, DATA_AT, &file->data) &&
            perf_file_number(file, FEATURES_AT, WORD, &file->features));
}

bool perf_file_event(const struct perf_file *file, size_t index, struct perf_event_attr *event)
{
    *event = (struct perf_event_attr){0};
    return !file->is_swapped && file->attribute_size >= PERF_ATTR_SIZE_VER3 &&
           index < file->attributes.size / file->attribute_size &&
           pread(file->descriptor, event, PERF_ATTR_SIZE_VER3,
                 (off_t)(file->attributes.offset + index * file->attribute_size)) == PERF_ATTR_SIZE_VER3;
}

bool perf_file_feature(const struct perf_file *file, enum perf_feature feature, struct perf_section *section)
{
    uint64_t bit = UINT64_C(1) << feature;
    uint64_t table = file->data.offset + file->data.size;
    uint64_t entry = table + 2 * WORD * (uint64_t)__builtin_popcountll(file->features & (bit - 1));
    struct stat status;
    return file->data.size && (file->features & bit) && read_section(file, entry, section) && section->offset > entry &&
           fstat(file->descriptor, &status) == 0 && section->offset + section->size <= (uint64_t)status.st_size;
}
