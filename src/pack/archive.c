#include "pack/archive.h"

#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

static bool check(struct pack_archive *pack, la_ssize_t result)
{
    int error = archive_errno(pack->archive);
    if (result < 0 && !*pack->failure.cause)
        fail(&pack->failure, "%s", error > 0 ? strerror(error) : archive_error_string(pack->archive));
    return !*pack->failure.cause;
}

static la_ssize_t write_sealed(struct archive *archive, void *sealer, const void *bytes, size_t size)
{
    if (sealer_write(sealer, bytes, size))
        return (la_ssize_t)size;
    archive_set_error(archive, errno, "It cannot be written.");
    return -1;
}

void pack_archive_open(struct pack_archive *pack, int descriptor)
{
    *pack = (struct pack_archive){.archive = archive_write_new()};
    if (!pack->archive || !sealer_begin(&pack->sealer, descriptor)) {
        fail(&pack->failure, "%s", strerror(pack->archive ? errno : ENOMEM));
        return;
    }
    /* This format takes any bytes for a name. */
    check(pack, archive_write_set_format_gnutar(pack->archive));
    check(pack, archive_write_add_filter_zstd(pack->archive));
    check(pack, archive_write_set_bytes_in_last_block(pack->archive, 1));
    check(pack, archive_write_open(pack->archive, &pack->sealer, NULL, write_sealed, NULL));
}

bool pack_archive_close(struct pack_archive *pack)
{
    if (pack->archive && *pack->failure.cause)
        archive_write_fail(pack->archive);
    else if (pack->archive && check(pack, archive_write_close(pack->archive)) && !sealer_end(&pack->sealer))
        fail(&pack->failure, "%s", strerror(errno));
    archive_write_free(pack->archive);
    table_deinit(&pack->names);
    texts_deinit(&pack->texts);
    return !*pack->failure.cause;
}

static uint64_t key_of(struct pack_archive *pack, const char *name)
{
    texts_add_printable(&pack->texts, name);
    return (uintptr_t)texts_take(&pack->texts);
}

bool pack_archive_has(struct pack_archive *pack, const char *name)
{
    return table_find(&pack->names, &(uint64_t){key_of(pack, name)});
}

static bool begin_file(struct pack_archive *pack, const char *name, off_t size)
{
    if (*pack->failure.cause || !is_safe_name(name) || pack_archive_has(pack, name))
        return false;
    pack_size_add(&pack->size, name, (uint64_t)size);
    if (!is_within_pack_limits(&pack->size))
        return fail(&pack->failure, "A pack holds at most %d GiB and %d files. Record less, or fewer processes.",
                    MAX_PACK_GIB, MAX_PACK_FILES);
    struct archive_entry *entry =
        TABLE_OBTAIN(&pack->names, uint64_t, &(uint64_t){key_of(pack, name)}) ? archive_entry_new() : NULL;
    if (!entry)
        return fail(&pack->failure, "%s", strerror(ENOMEM));
    archive_entry_copy_pathname(entry, name);
    archive_entry_set_mode(entry, S_IFREG | S_IRUSR | S_IWUSR);
    archive_entry_set_size(entry, size);
    archive_entry_set_mtime(entry, time(NULL), 0);
    check(pack, archive_write_header(pack->archive, entry));
    archive_entry_free(entry);
    return !*pack->failure.cause;
}

bool pack_archive_add_file(struct pack_archive *pack, const char *name, int descriptor)
{
    struct stat status;
    if (fstat(descriptor, &status) || !begin_file(pack, name, status.st_size))
        return false;
    char chunk[65536];
    /* What a JIT appends meanwhile is cut off. */
    for (off_t at = 0; at < status.st_size;) {
        ssize_t size = pread(descriptor, chunk, sizeof(chunk), at);
        if (size <= 0)
            return fail(&pack->failure, "Its file %s cannot be read: %s", name,
                        size ? strerror(errno) : "it has shrunk.");
        if (!check(pack, archive_write_data(pack->archive, chunk, (size_t)size)))
            return false;
        at += size;
    }
    return true;
}

bool pack_archive_add_text(struct pack_archive *pack, const char *name, const char *text, size_t size)
{
    return begin_file(pack, name, (off_t)size) && (!size || check(pack, archive_write_data(pack->archive, text, size)));
}
