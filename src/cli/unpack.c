#include "cli/unpack.h"

#include <archive.h>
#include <errno.h>
#include <string.h>

#define CHUNK_SIZE 65536

bool unpack(int descriptor, chunk_consumer *consume, void *context, struct failure *failure)
{
    struct archive *archive = archive_read_new();
    if (!archive)
        return fail(failure, "%s", strerror(ENOMEM));
    archive_read_support_filter_gzip(archive);
    archive_read_support_filter_xz(archive);
    archive_read_support_filter_zstd(archive);
    archive_read_support_format_empty(archive);
    archive_read_support_format_raw(archive);

    struct archive_entry *entry;
    int status = archive_read_open_fd(archive, descriptor, CHUNK_SIZE);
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
