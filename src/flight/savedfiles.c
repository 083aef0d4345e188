#include "flight/savedfiles.h"

#include "os/clock.h"
#include "os/errors.h"
#include "os/files.h"
#include "os/output.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

/* Of ".unfinished-N/" and the like, beside the output's name */
#define LONGEST_ENDING 32
#define STAMP ".YYYYMMDDhhmmss"

struct saved_file {
    time_t time;
    struct stat status;
    bool is_of_storm;
};

struct saved_files {
    const char *output;
    size_t kept_count;
    char draft[PATH_MAX];
    bool is_added;
    time_t latest_time;
    size_t count;
    struct saved_file all[]; /* the oldest first */
};

static size_t size_for(size_t kept_count)
{
    return sizeof(struct saved_files) + (kept_count + 1) * sizeof(struct saved_file);
}

static int folder_length(const char *path)
{
    return (int)(basename(path) - path);
}

static bool may_write_beside(const char *output)
{
    char folder[PATH_MAX];
    errno = ENAMETOOLONG;
    if (strlen(output) + strlen(basename(output)) + LONGEST_ENDING >= PATH_MAX ||
        strlen(basename(output)) + strlen(STAMP) > NAME_MAX)
        return false;
    snprintf(folder, sizeof(folder), "%.*s.", folder_length(output), output);
    return faccessat(AT_FDCWD, folder, W_OK | X_OK, AT_EACCESS) == 0;
}

struct saved_files *saved_files_new(const char *output, size_t kept_count)
{
    struct saved_files *files = may_write_beside(output) ? mmap(NULL, size_for(kept_count), PROT_READ | PROT_WRITE,
                                                                MAP_SHARED | MAP_ANONYMOUS, -1, 0)
                                                         : MAP_FAILED;
    if (files == MAP_FAILED) {
        print_failure(output, "Cannot write beside it: %s", strerror(errno));
        return NULL;
    }
    files->output = output;
    files->kept_count = kept_count;
    return files;
}

void saved_files_free(struct saved_files *files)
{
    if (files)
        munmap(files, size_for(files->kept_count));
}

void saved_files_begin(struct saved_files *files)
{
    files->is_added = false;
    snprintf(files->draft, sizeof(files->draft), "%.*s.hotspot-softirq-%" PRIx64, folder_length(files->output),
             files->output, monotonic_ns());
}

const char *saved_files_draft(const struct saved_files *files)
{
    return files->draft;
}

static const char *path_of(const struct saved_files *files, time_t time, char path[PATH_MAX])
{
    char stamp[sizeof(STAMP)] = "";
    strftime(stamp, sizeof(stamp), ".%Y%m%d%H%M%S", gmtime_r(&time, &(struct tm){0}));
    snprintf(path, PATH_MAX, "%s%s", files->output, stamp);
    return path;
}

/* The user may have moved it away, or put another in its place. */
static bool is_still_ours(const struct saved_files *files, const struct saved_file *file)
{
    char path[PATH_MAX];
    struct stat status;
    return lstat(path_of(files, file->time, path), &status) == 0 && is_same_inode(&status, &file->status) &&
           status.st_size == file->status.st_size && timespec_ns(status.st_mtim) == timespec_ns(file->status.st_mtim);
}

static void remove_surplus(struct saved_files *files)
{
    size_t count = 0;
    for (size_t i = 0; i < files->count; i++) {
        if (is_still_ours(files, &files->all[i]))
            files->all[count++] = files->all[i];
    }
    files->count = count;
    if (count <= files->kept_count)
        return;
    size_t index = 0;
    while (index < count - 1 && !files->all[index].is_of_storm)
        index++;
    index = index < count - 1 ? index : 0;
    char path[PATH_MAX];
    if (unlink(path_of(files, files->all[index].time, path)))
        print_failure(path, "Warning: it cannot be removed: %s", strerror(errno));
    memmove(&files->all[index], &files->all[index + 1], (--files->count - index) * sizeof(*files->all));
}

bool saved_files_add(struct saved_files *files, time_t time, bool is_of_storm, char path[PATH_MAX])
{
    /* The names rise, also past one whose file was removed. */
    struct saved_file file = {time > files->latest_time ? time : files->latest_time + 1, .is_of_storm = is_of_storm};
    if (stat(files->draft, &file.status))
        return false;
    for (; !output_rename_to_new(files->draft, path_of(files, file.time, path)); file.time++) {
        if (errno != EEXIST)
            return false;
    }
    files->latest_time = file.time;
    files->is_added = true;
    files->count -= files->count > files->kept_count;
    files->all[files->count++] = file;
    remove_surplus(files);
    return true;
}

bool saved_files_latest(const struct saved_files *files, char path[PATH_MAX])
{
    return files->is_added && path_of(files, files->latest_time, path);
}
