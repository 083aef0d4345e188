#include "perfdata/perffile.h"

#include "os/files.h"

#include <fcntl.h>
#include <unistd.h>

int perf_file_open(const char *path, int mode)
{
    int folder = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0)
        return open(path, mode | O_NONBLOCK | O_CLOEXEC);
    int descriptor = openat(folder, "data", mode | O_NONBLOCK | O_CLOEXEC);
    close(folder);
    return descriptor;
}

static struct perf_section take_section(struct bytes *bytes)
{
    struct perf_section section = {.offset = bytes_u64(bytes)};
    section.size = bytes_u64(bytes);
    bytes->has_overrun |= section.offset > INT64_MAX || section.size > INT64_MAX - section.offset;
    return section;
}

bool perf_file_init(struct perf_file *file, int descriptor)
{
    *file = (struct perf_file){.descriptor = descriptor};
    struct file_header *header = &file->header;
    unsigned char stored[sizeof(*header)];
    ssize_t size = pread(descriptor, stored, sizeof(stored), 0);
    struct bytes bytes = bytes_of(stored, size > 0 ? (size_t)size : 0);
    uint64_t magic = bytes_u64(&bytes);
    file->is_swapped = bytes.is_swapped = bswap_64(magic) == PERF_FILE_MAGIC;
    if (magic != PERF_FILE_MAGIC && !file->is_swapped)
        return false;
    header->magic = PERF_FILE_MAGIC;
    header->size = header->data.offset = bytes_u64(&bytes);
    if ((file->is_pipe = header->size == PIPE_HEADER_SIZE))
        return true;

    header->event_size = bytes_u64(&bytes);
    header->events = take_section(&bytes);
    header->data = take_section(&bytes);
    bytes_take(&bytes, sizeof(header->event_types));
    for (size_t i = 0; i < FEATURE_COUNT / 64; i++)
        header->features.words[i] = bytes_u64(&bytes);
    return header->size >= sizeof(*header) && !bytes.has_overrun;
}

bool perf_file_feature(const struct perf_file *file, unsigned feature, struct perf_section *section)
{
    const struct file_header *header = &file->header;
    uint64_t entry = header->data.offset + header->data.size;
    for (unsigned earlier = 0; earlier < feature; earlier++)
        entry += has_feature(&header->features, earlier) ? sizeof(*section) : 0;
    unsigned char stored[sizeof(*section)];
    if (!header->data.size || !has_feature(&header->features, feature) ||
        !read_at(file->descriptor, stored, sizeof(stored), entry))
        return false;
    struct bytes bytes = {stored, sizeof(stored), file->is_swapped, false};
    *section = take_section(&bytes);
    struct stat status;
    return !bytes.has_overrun && section->offset > entry && fstat(file->descriptor, &status) == 0 &&
           section->offset + section->size <= (uint64_t)status.st_size;
}

struct bytes perf_file_load(const struct perf_file *file, struct perf_section section, struct array *room)
{
    room->count = 0;
    bool is_read = load_at(file->descriptor, room, section.size, section.offset);
    return (struct bytes){room->items, is_read ? room->count : 0, file->is_swapped, !is_read};
}
