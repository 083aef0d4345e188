#include "os/output.h"

#include "os/files.h"
#include "os/kallsyms.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define DRAFT_NAME ".hotspot-softirq-XXXXXX"

bool output_is_stream(const char *path)
{
    struct stat status;
    /* A descriptor's file must stay the one that its owner has open. */
    return fnmatch("/@(dev/std@(out|err)|dev/fd/*|proc/*/fd/*)", path, FNM_EXTMATCH | FNM_PATHNAME) == 0 ||
           (stat(path, &status) == 0 && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode));
}

bool output_is_stdout_or_stream(const char *path)
{
    return strcmp(path, "-") == 0 || output_is_stream(path);
}

static bool is_same_file(const char *path, const struct stat *other)
{
    struct stat status;
    return stat(path, &status) == 0 && is_same_inode(&status, other);
}

/* Of the folder that perf record --threads writes. */
static bool is_part_of(const char *path, const struct stat *folder)
{
    char real[PATH_MAX];
    if (!realpath(path, real))
        return false;
    char *name = strrchr(real, '/') + 1;
    bool has_such_name = fnmatch("data?(.+([0-9]))", name, FNM_EXTMATCH) == 0;
    *name = '\0';
    return has_such_name && is_same_file(real, folder);
}

const char *output_fault(const char *path, const char *input)
{
    struct stat status;
    if (!*path)
        return "The name is empty.";
    bool exists = stat(path, &status) == 0;
    if (path[strlen(path) - 1] == '/' || (exists && S_ISDIR(status.st_mode)))
        return "It is a folder, and only a file can be replaced.";
    if (!exists || !S_ISREG(status.st_mode) || !input || stat(strcmp(input, "-") == 0 ? "/dev/stdin" : input, &status))
        return NULL;
    return is_same_file(path, &status) || is_part_of(path, &status) ? "The output would overwrite an input." : NULL;
}

const char *output_fault_for_recording(const char *path, const char *recording)
{
    char symbols[PATH_MAX];
    const char *fault = output_fault(path, recording);
    return fault || !locate_saved_kallsyms(recording, symbols) ? fault : output_fault(path, symbols);
}

void output_discard(struct output *output)
{
    int error = errno;
    if (output->file)
        fclose(output->file);
    if (output->draft)
        unlink(output->draft);
    free(output->draft);
    free(output->path);
    *output = (struct output){0};
    errno = error;
}

/* realpath() would fail for a link to a file that is yet to be made. */
static char *follow_links(const char *path)
{
    const int max_links = 40;
    char *current = strdup(path);
    for (int i = 0; current && i < max_links; i++) {
        char target[PATH_MAX];
        ssize_t length = readlink(current, target, sizeof(target));
        if (length < 0)
            return current;
        const char *slash = *target == '/' ? NULL : strrchr(current, '/');
        char *next;
        if (asprintf(&next, "%.*s%.*s", slash ? (int)(slash + 1 - current) : 0, current, (int)length, target) < 0)
            next = NULL;
        free(current);
        current = next;
    }
    free(current);
    return NULL;
}

static void set_permissions(int draft, const char *path, mode_t mode)
{
    struct stat earlier;
    if (stat(path, &earlier) == 0) {
        /* Under another group, the same mode could let more people read it. */
        bool keeps_owner = fchown(draft, earlier.st_uid, earlier.st_gid) == 0;
        fchmod(draft, earlier.st_mode & (keeps_owner ? ACCESSPERMS : S_IRWXU | S_IRWXO));
        return;
    }
    mode_t mask = umask(0);
    umask(mask);
    fchmod(draft, mode & ~mask);
}

/* In the output's folder, since only a rename within one file system is atomic. */
static FILE *open_draft(struct output *output, mode_t mode)
{
    const char *slash = strrchr(output->path, '/');
    char *draft;
    if (asprintf(&draft, "%.*s" DRAFT_NAME, slash ? (int)(slash + 1 - output->path) : 0, output->path) < 0)
        return NULL;
    int descriptor = mkostemp(draft, O_CLOEXEC);
    if (descriptor < 0) {
        free(draft);
        return NULL;
    }
    output->draft = draft;
    set_permissions(descriptor, output->path, mode);
    FILE *file = fdopen(descriptor, "w");
    if (!file)
        close(descriptor);
    return file;
}

bool output_open(struct output *output, const char *path, mode_t mode)
{
    *output = (struct output){0};
    /* A rename heeds neither a file's protection nor the kernel's rules on whose links may be followed. */
    bool is_allowed = faccessat(AT_FDCWD, path, W_OK, AT_EACCESS) == 0 || errno == ENOENT;
    if (output_is_stream(path))
        output->file = fopen(path, "ae");
    else if (is_allowed && (output->path = follow_links(path)))
        output->file = open_draft(output, mode);
    if (!output->file)
        output_discard(output);
    return output->file;
}

static bool sync_file(const char *path)
{
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return false;
    /* Some file systems have nothing to sync. */
    bool is_on_disk = fsync(descriptor) == 0 || errno == EINVAL;
    close(descriptor);
    return is_on_disk;
}

bool output_rename(const char *draft, const char *path)
{
    struct stat status;
    if (lstat(path, &status) == 0 && S_ISDIR(status.st_mode)) {
        errno = EISDIR;
        return false;
    }
    return sync_file(draft) && rename(draft, path) == 0;
}

bool output_rename_to_new(const char *draft, const char *path)
{
    /* NFS lacks the flag, and has links. */
    return sync_file(draft) && (renameat2(AT_FDCWD, draft, AT_FDCWD, path, RENAME_NOREPLACE) == 0 ||
                                (errno == EINVAL && link(draft, path) == 0 && unlink(draft) == 0));
}

bool output_commit(struct output *output)
{
    bool is_whole = !ferror(output->file);
    is_whole = fclose(output->file) == 0 && is_whole;
    output->file = NULL;
    is_whole = is_whole && (!output->draft || output_rename(output->draft, output->path));
    if (is_whole) {
        free(output->draft);
        output->draft = NULL;
    }
    output_discard(output);
    return is_whole;
}

bool output_copy(int source, const char *path, mode_t mode)
{
    struct output output;
    if (!output_open(&output, path, mode))
        return false;
    char chunk[65536];
    ssize_t size;
    while ((size = read(source, chunk, sizeof(chunk))) > 0 && fwrite(chunk, (size_t)size, 1, output.file))
        continue;
    if (size == 0)
        return output_commit(&output);
    output_discard(&output);
    return false;
}
