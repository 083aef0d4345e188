#include "os/files.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

bool paths_lead_to_one_file(const char *first, const char *second)
{
    struct stat files[2];
    return !stat(first, &files[0]) && !stat(second, &files[1]) && is_same_inode(&files[0], &files[1]);
}

bool read_at(int descriptor, void *bytes, size_t size, uint64_t offset)
{
    return offset <= INT64_MAX && pread(descriptor, bytes, size, (off_t)offset) == (ssize_t)size;
}

bool load_at(int descriptor, struct array *bytes, uint64_t size, uint64_t offset)
{
    struct stat status;
    if (fstat(descriptor, &status) || offset > (uint64_t)status.st_size || size > (uint64_t)status.st_size - offset)
        return false;
    void *room = size ? array_extend(bytes, size, 1) : NULL;
    return !size || (room && read_at(descriptor, room, size, offset));
}

int file_of_bytes(const void *bytes, size_t size)
{
    int descriptor = memfd_create("copy", MFD_CLOEXEC);
    if (descriptor < 0 || pwrite(descriptor, bytes, size, 0) == (ssize_t)size)
        return descriptor;
    close(descriptor);
    return -1;
}

const char *temporary_folder(void)
{
    const char *folder = getenv("TMPDIR");
    return folder && *folder ? folder : "/tmp";
}

int open_temporary(void)
{
    char path[PATH_MAX];
    snprintf(path, sizeof(path), "%s/hotspot-softirq.XXXXXX", temporary_folder());
    int descriptor = mkostemp(path, O_CLOEXEC);
    if (descriptor >= 0)
        unlink(path);
    return descriptor;
}
