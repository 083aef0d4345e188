#include "record/draft.h"

#include "os/files.h"
#include "os/kallsyms.h"
#include "os/output.h"
#include "perfdata/extent.h"
#include "perfdata/perffile.h"
#include "record/caller.h"
#include "record/perfstrip.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define OLD_ENDING ".old"

/* A name that is too long comes back empty, and so fails wherever it is used. */
static const char *join(char path[static PATH_MAX], const char *first, const char *second, const char *third)
{
    if (snprintf(path, PATH_MAX, "%s%s%s", first, second, third) >= PATH_MAX)
        *path = '\0';
    return path;
}

/* As in perf, an empty file is not worth keeping. */
static bool has_content(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && status.st_size;
}

bool draft_may_replace(const struct request *request)
{
    static const char *const endings[] = {"", SAVED_KALLSYMS_ENDING, OLD_ENDING, OLD_ENDING SAVED_KALLSYMS_ENDING};
    if (output_is_stdout_or_stream(request->output))
        return true;
    const char *program = request->command && strchr(*request->command, '/') ? *request->command : NULL;
    for (size_t i = 0; i < (has_content(request->output) ? 4 : 2); i++) {
        char path[PATH_MAX];
        const char *fault = output_fault(join(path, request->output, endings[i], ""), program);
        if (fault)
            return print_failure(path, "%s", fault);
    }
    return true;
}

static bool is_in_use(const char *folder)
{
    int descriptor = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    bool is_locked = descriptor >= 0 && flock(descriptor, LOCK_SH | LOCK_NB) && errno == EWOULDBLOCK;
    if (descriptor >= 0)
        close(descriptor);
    return is_locked;
}

bool draft_open(struct draft *draft)
{
    const char *path = draft->path;
    if (output_is_stdout_or_stream(path))
        return true;

    for (unsigned number = 1;; number++) {
        char digits[16];
        snprintf(digits, sizeof(digits), "%u", number);
        if (mkdir(join(draft->folder, path, ".unfinished-", digits), S_IRWXU) == 0)
            break;
        if (errno != EEXIST)
            return print_failure(path, "Cannot write beside it: %s", strerror(errno));
        if (is_in_use(draft->folder))
            return print_failure(path, "Another `record` is writing this file. Choose another name with -o.");
        print_error(draft->folder, "Warning: an earlier `record` did not finish, and left this.");
    }
    /* Without the lock, two recordings still do not mix. */
    draft->lock = open(draft->folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (draft->lock >= 0)
        flock(draft->lock, LOCK_EX);
    join(draft->file, draft->folder, "/", basename(path));
    return true;
}

void draft_show(struct draft *draft)
{
    draft->is_shown = link(draft->file, draft->path) == 0;
    if (draft->is_shown)
        give_to_caller(draft->file);
}

static void hide(const struct draft *draft)
{
    struct stat ours;
    struct stat shown;
    if (draft->is_shown && stat(draft->file, &ours) == 0 && lstat(draft->path, &shown) == 0 &&
        is_same_inode(&ours, &shown))
        unlink(draft->path);
}

/* Returns -1 unless perf has finished it. The tracepoints' formats are among the last things that it writes. */
static int open_if_whole(const char *path)
{
    int descriptor = perf_file_open(path, O_RDONLY);
    struct perf_file file;
    struct perf_section formats;
    if (descriptor < 0 ||
        (perf_file_init(&file, descriptor) && perf_file_feature(&file, FEATURE_TRACING_DATA, &formats)))
        return descriptor;
    close(descriptor);
    return -1;
}

/* Half a list would give the rest of the kernel the name of its last symbol. */
static void save_kallsyms(const char *recording)
{
    char path[PATH_MAX];
    int source = open("/proc/kallsyms", O_RDONLY | O_CLOEXEC);
    if (source < 0 || !output_copy(source, join(path, recording, SAVED_KALLSYMS_ENDING, ""), S_IRUSR | S_IWUSR))
        print_failure("/proc/kallsyms", "Warning: the kernel's symbols could not be saved: %s", strerror(errno));
    else
        give_to_caller(path);
    if (source >= 0)
        close(source);
}

/* The symbols follow their recording. Without any, those that were there must not pass for its own. */
static bool move_with_symbols(const char *from, const char *to)
{
    char old_symbols[PATH_MAX];
    char new_symbols[PATH_MAX];
    if (!output_rename(from, to))
        return false;
    join(old_symbols, from, SAVED_KALLSYMS_ENDING, "");
    join(new_symbols, to, SAVED_KALLSYMS_ENDING, "");
    if (access(old_symbols, F_OK))
        unlink(new_symbols);
    else if (!output_rename(old_symbols, new_symbols))
        print_error(new_symbols, strerror(errno));
    return true;
}

static bool publish(const char *recording, const char *path)
{
    char old[PATH_MAX];
    const char *fault = output_fault(path, NULL);
    if (fault)
        return print_failure(path, "%s", fault);
    bool keeps_old = has_content(path);
    if (keeps_old && !move_with_symbols(path, join(old, path, OLD_ENDING, "")))
        return print_failure(old, "%s", strerror(errno));
    /* A folder cannot be renamed over the empty file. */
    if (!keeps_old)
        unlink(path);
    if (move_with_symbols(recording, path))
        return true;
    print_error(path, strerror(errno));
    if (keeps_old)
        move_with_symbols(old, path);
    return false;
}

/* Returns the recording's descriptor, or -1 if it stays in the folder. */
static int finish_one(const struct draft *draft, const char *name, const struct outcome *outcome, bool is_only_one)
{
    char recording[PATH_MAX];
    int descriptor = open_if_whole(join(recording, draft->folder, "/", name));
    if (descriptor >= 0 && !outcome->is_complete) {
        close(descriptor);
        descriptor =
            strip_perf_file(draft->session, recording, outcome->has_kernel_symbols) ? open_if_whole(recording) : -1;
    }
    if (descriptor >= 0 && is_only_one && !outcome->is_complete &&
        !write_extent(recording, &outcome->start, &outcome->end))
        print_error(draft->path, "Warning: the file does not say when the recording began and ended, so sleep before "
                                 "its first record and after its last is left out.");
    if (outcome->has_kernel_symbols)
        save_kallsyms(recording);
    give_to_caller(recording);

    /* perf may have added the time to the name. */
    char path[PATH_MAX];
    const char *ending = name + strnlen(name, strlen(basename(draft->path)));
    hide(draft);
    if (descriptor >= 0 && !publish(recording, join(path, draft->path, ending, ""))) {
        close(descriptor);
        return -1;
    }
    if (descriptor >= 0 && *ending)
        print_error(path, "Written.");
    return descriptor;
}

static int is_entry(const struct dirent *entry)
{
    return strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0;
}

static bool finish_all(const struct draft *draft, const struct outcome *outcome, int *recording)
{
    struct dirent **entries = NULL;
    int count = scandir(draft->folder, &entries, is_entry, alphasort);
    for (int i = 0; i < count; i++) {
        int descriptor = finish_one(draft, entries[i]->d_name, outcome, count == 1);
        if (count == 1)
            *recording = descriptor;
        else if (descriptor >= 0)
            close(descriptor);
        free(entries[i]);
    }
    free(entries);
    if (rmdir(draft->folder) == 0 || errno == ENOENT)
        return count > 0 || print_failure(draft->path, "The recording is gone: its folder was removed or emptied.");
    give_to_caller(draft->folder);
    return print_failure(draft->path,
                         "It is unchanged, because the new recording could not be finished. What was "
                         "written is in %s, and `report` may still read it.",
                         draft->folder);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *position)
{
    (void)status, (void)type, (void)position;
    return remove(path);
}

bool draft_finish(struct draft *draft, const struct outcome *outcome, int *recording)
{
    *recording = -1;
    if (!*draft->folder)
        return true;
    bool is_finished = !outcome->has_begun || finish_all(draft, outcome, recording);
    if (!outcome->has_begun) {
        hide(draft);
        nftw(draft->folder, remove_entry, 1, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
    }
    if (draft->lock >= 0)
        close(draft->lock);
    return is_finished;
}
