#include "os/input.h"

#include "os/files.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define MAGIC_SIZE 8

struct copy {
    const char *folder;
    int descriptor;
    size_t size;
    chunk_consumer *accepts;
    void *context;
};

int open_recording(const char *path)
{
    int descriptor = strcmp(path, "-") == 0 ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        print_error(path, strerror(errno));
    return descriptor;
}

bool starts_as_perf_recording(const char *bytes, size_t size)
{
    return size >= MAGIC_SIZE && (!memcmp(bytes, "PERFILE2", MAGIC_SIZE) || !memcmp(bytes, "2ELIFREP", MAGIC_SIZE));
}

bool is_perf_recording(int descriptor)
{
    char magic[MAGIC_SIZE];
    return pread(descriptor, magic, MAGIC_SIZE, 0) == MAGIC_SIZE && starts_as_perf_recording(magic, MAGIC_SIZE);
}

bool read_chunks(int descriptor, chunk_consumer *consume, void *context, struct failure *failure)
{
    char chunk[65536];
    ssize_t size;
    while ((size = read(descriptor, chunk, sizeof(chunk))) >= 0) {
        if (!consume(context, chunk, (size_t)size, failure) || !size)
            return !*failure->cause;
    }
    return fail(failure, "%s", strerror(errno));
}

static bool fail_to_copy(const struct copy *copy, struct failure *failure)
{
    return fail(failure, "Cannot copy the input to %s: %s", copy->folder, strerror(errno));
}

static bool copy_chunk(void *context, const char *bytes, size_t size, struct failure *failure)
{
    struct copy *copy = context;
    for (size_t done = 0; done < size;) {
        ssize_t written = write(copy->descriptor, bytes + done, size - done);
        if (written < 0)
            return fail_to_copy(copy, failure);
        done += (size_t)written;
    }
    copy->size += size;
    return is_perf_recording(copy->descriptor) ||
           (copy->accepts ? copy->accepts(copy->context, bytes, size, failure) : copy->size < MAGIC_SIZE);
}

static int open_in_folder(int folder, struct failure *failure)
{
    struct stat status;
    bool is_file = fstatat(folder, "data", &status, 0) == 0 && S_ISREG(status.st_mode);
    int descriptor = is_file ? openat(folder, "data", O_RDONLY | O_CLOEXEC) : -1;
    if (descriptor < 0)
        fail(failure, "Is a directory, and has no readable file \"data\" as perf record --threads writes.");
    return descriptor;
}

int spool(int input, chunk_reader *reader, chunk_consumer *accepts, void *context, struct failure *failure)
{
    struct stat status = {0};
    if (fstat(input, &status) == 0 && S_ISDIR(status.st_mode))
        return open_in_folder(input, failure);
    /* The files of tracefs have size 0, and change as they are read. */
    if (S_ISREG(status.st_mode) && status.st_size) {
        int descriptor = fcntl(input, F_DUPFD_CLOEXEC, 0);
        if (descriptor < 0)
            fail(failure, "%s", strerror(errno));
        return descriptor;
    }
    return copy_input(input, reader, accepts, context, failure);
}

int copy_input(int input, chunk_reader *reader, chunk_consumer *accepts, void *context, struct failure *failure)
{
    struct copy copy = {temporary_folder(), open_temporary(), .accepts = accepts, .context = context};
    if (copy.descriptor < 0) {
        fail_to_copy(&copy, failure);
        return -1;
    }
    if (reader(input, copy_chunk, &copy, failure))
        return copy.descriptor;
    close(copy.descriptor);
    return -1;
}

void read_first_line(const char *path, char *line, int size)
{
    FILE *file = fopen(path, "re");
    if (!file || !fgets(line, size, file))
        *line = '\0';
    if (file)
        fclose(file);
}
