#include "cli/unpack.h"

#include <archive.h>
#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#define CHUNK_SIZE 65536

/* libarchive ignores gzip's checksum, so zlib reads first. It passes other data through. */
struct gzip_input {
    gzFile file;
    char chunk[CHUNK_SIZE];
};

static la_ssize_t read_through_zlib(struct archive *archive, void *context, const void **bytes)
{
    struct gzip_input *input = context;
    *bytes = input->chunk;
    int size = gzread(input->file, input->chunk, sizeof(input->chunk));
    int error;
    gzerror(input->file, &error);
    if (error == Z_OK)
        return size;

    const char *cause = error == Z_BUF_ERROR ? "it is cut short" : "its gzip data is damaged";
    archive_set_error(archive, EIO, "%s", error == Z_ERRNO || error == Z_MEM_ERROR ? strerror(errno) : cause);
    return -1;
}

static bool unpack_input(struct gzip_input *input, chunk_consumer *consume, void *context, struct failure *failure)
{
    struct archive *archive = archive_read_new();
    if (!archive)
        return fail(failure, "%s", strerror(ENOMEM));
    archive_read_support_filter_xz(archive);
    archive_read_support_filter_zstd(archive);
    archive_read_support_format_empty(archive);
    archive_read_support_format_raw(archive);

    struct archive_entry *entry;
    int status = archive_read_open(archive, input, NULL, read_through_zlib, NULL);
    status = status == ARCHIVE_OK ? archive_read_next_header(archive, &entry) : status;

    char chunk[CHUNK_SIZE];
    la_ssize_t size = status == ARCHIVE_EOF ? 0 : -1;
    while (status == ARCHIVE_OK && (size = archive_read_data(archive, chunk, sizeof(chunk))) >= 0) {
        if (!consume(context, chunk, (size_t)size, failure) || !size)
            break;
    }
    if (size < 0)
        fail(failure, "It cannot be read or unpacked: %s.",
             archive_error_string(archive) ? archive_error_string(archive) : "it is cut short");
    archive_read_free(archive);
    return !*failure->cause;
}

bool unpack(int descriptor, chunk_consumer *consume, void *context, struct failure *failure)
{
    int copy = dup(descriptor);
    if (copy < 0)
        return fail(failure, "%s", strerror(errno));
    struct gzip_input input = {.file = gzdopen(copy, "r")};
    if (!input.file) {
        close(copy);
        return fail(failure, "%s", strerror(ENOMEM));
    }
    bool has_read = unpack_input(&input, consume, context, failure);
    gzclose(input.file);
    return has_read;
}

static bool look_at_start(void *is_recording, const char *bytes, size_t size, struct failure *failure)
{
    (void)failure;
    *(bool *)is_recording = starts_as_perf_recording(bytes, size);
    return false;
}

bool is_packed_recording(int descriptor)
{
    struct stat status;
    /* The files of tracefs have size 0, and reading can empty them. */
    if (fstat(descriptor, &status) || !S_ISREG(status.st_mode) || !status.st_size || is_perf_recording(descriptor))
        return false;
    bool is_recording = false;
    off_t position = lseek(descriptor, 0, SEEK_CUR);
    lseek(descriptor, 0, SEEK_SET);
    unpack(descriptor, look_at_start, &is_recording, &(struct failure){""});
    lseek(descriptor, is_recording ? 0 : position, SEEK_SET);
    return is_recording;
}
