#include "pack/unpacked.h"

#include "os/input.h"
#include "os/kallsyms.h"
#include "pack/layout.h"

#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define TAR_MAGIC "ustar"
#define TAR_MAGIC_AT 257
#define BLOCK_SIZE 65536
#define MAX_NAME_LENGTH (PATH_MAX / 2 - 2)

bool starts_as_pack(const char *bytes, size_t size)
{
    return size >= TAR_MAGIC_AT + strlen(TAR_MAGIC) && memchr(bytes, '\0', TAR_MAGIC_AT) &&
           memcmp(bytes + TAR_MAGIC_AT, TAR_MAGIC, strlen(TAR_MAGIC)) == 0 && !starts_as_perf_recording(bytes, size);
}

static bool fail_to_read(struct archive *archive, struct failure *failure)
{
    const char *cause = archive_error_string(archive);
    return fail(failure, "The pack is cut short or damaged, or cannot be unpacked: %s.",
                cause ? cause : "it ends early");
}

static bool check_entry(struct archive_entry *entry, struct pack_size *size, struct failure *failure)
{
    const char *name = archive_entry_pathname(entry);
    if (!name || strlen(name) > MAX_NAME_LENGTH || !is_safe_name(name))
        return fail(failure, "The pack is refused: the path %.200s is too long, or leads outside its folder.",
                    name ? name : "");
    if (archive_entry_hardlink(entry) ||
        (archive_entry_filetype(entry) != AE_IFREG && archive_entry_filetype(entry) != AE_IFDIR))
        return fail(failure, "The pack is refused: %.200s is a link or a special file.", name);
    /* The limit is checked after each, so no sum can overflow. */
    pack_size_add(size, name, (uint64_t)archive_entry_size(entry) & INT64_MAX);
    return (archive_entry_size(entry) >= 0 && is_within_pack_limits(size)) ||
           fail(failure, "The pack is refused: it unpacks to more than the limit of %d GiB or %d files.", MAX_PACK_GIB,
                MAX_PACK_FILES);
}

static bool extract(struct archive *archive, struct archive_entry *entry, const char *folder, struct failure *failure)
{
    char path[PATH_MAX];
    snprintf(path, sizeof(path), "%s/%s", folder, archive_entry_pathname(entry));
    for (char *slash = path + strlen(folder); (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(path, S_IRWXU);
    }
    int file = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (file < 0)
        return fail(failure, "Its file %.200s cannot be unpacked: %s", archive_entry_pathname(entry), strerror(errno));
    char chunk[BLOCK_SIZE];
    la_ssize_t size;
    for (la_int64_t rest = archive_entry_size(entry); rest > 0 && !*failure->cause; rest -= size) {
        if ((size = archive_read_data(archive, chunk, sizeof(chunk))) <= 0)
            fail_to_read(archive, failure);
        else if (errno = ENOSPC, write(file, chunk, (size_t)size) != size)
            fail(failure, "Cannot unpack it in %s: %s", folder, strerror(errno));
    }
    close(file);
    return !*failure->cause;
}

/* With an empty folder name, it only checks. */
static bool read_entries(int descriptor, const char *folder, struct failure *failure)
{
    struct archive *archive = archive_read_new();
    if (!archive)
        return fail(failure, "%s", strerror(ENOMEM));
    archive_read_support_filter_zstd(archive);
    archive_read_support_filter_xz(archive);
    archive_read_support_filter_gzip(archive);
    archive_read_support_format_tar(archive);
    lseek(descriptor, 0, SEEK_SET);
    struct pack_size size = {0};
    struct archive_entry *entry;
    int status = archive_read_open_fd(archive, descriptor, BLOCK_SIZE);
    /* A warning is about a name's character set. */
    while (status >= ARCHIVE_WARN && (status = archive_read_next_header(archive, &entry)) >= ARCHIVE_WARN &&
           status != ARCHIVE_EOF) {
        if (!check_entry(entry, &size, failure) ||
            (*folder && archive_entry_filetype(entry) == AE_IFREG && !extract(archive, entry, folder, failure)))
            break;
    }
    if (status < ARCHIVE_WARN)
        fail_to_read(archive, failure);
    archive_read_free(archive);
    return !*failure->cause;
}

static bool locate(const struct unpacked *unpacked, const char *name, char path[static PATH_MAX])
{
    struct stat status;
    snprintf(path, PATH_MAX, "%s/%s", unpacked->folder.path, name);
    return stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

bool unpacked_open(struct unpacked *unpacked, int descriptor, struct failure *failure)
{
    if (!read_entries(descriptor, "", failure) || !scratch_open(&unpacked->folder, failure) ||
        !read_entries(descriptor, unpacked->folder.path, failure))
        return false;
    char path[PATH_MAX];
    char format[64];
    locate(unpacked, PACK_FORMAT_FILE, path);
    read_first_line(path, format, sizeof(format));
    if (strncmp(format, PACK_FORMAT, strcspn(PACK_FORMAT, "1")) != 0 ||
        !(locate(unpacked, PACK_RECORDING, unpacked->recording) ||
          locate(unpacked, PACK_RECORDING "/data", unpacked->recording)))
        return fail(failure,
                    "It is a tar archive, but no pack of hotspot-softirq. Unpack it with tar, and name its recording.");
    if (strcmp(format, PACK_FORMAT) != 0)
        return fail(failure, "The pack has a later format than this release reads. Upgrade hotspot-softirq.");
    if (!locate(unpacked, PACK_RECORDING SAVED_KALLSYMS_ENDING, unpacked->kallsyms))
        *unpacked->kallsyms = '\0';
    locate(unpacked, PACK_BY_PATH, unpacked->sysroot);
    locate(unpacked, PACK_BY_ID, unpacked->debug_path);
    locate(unpacked, PACK_JIT_MAPS, unpacked->jit_maps);
    /* hotspot refuses a folder that is not there. */
    mkdir(unpacked->sysroot, S_IRWXU);
    mkdir(unpacked->debug_path, S_IRWXU);
    return true;
}

void unpacked_close(struct unpacked *unpacked)
{
    scratch_close(&unpacked->folder);
}
