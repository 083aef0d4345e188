#include "record/handover.h"

#include "os/errors.h"
#include "os/kallsyms.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool give_to_caller(int descriptor)
{
    const char *user = getenv("SUDO_UID");
    const char *group = getenv("SUDO_GID");
    return geteuid() != 0 || !user || !group ||
           fchown(descriptor, (uid_t)strtoul(user, NULL, 10), (gid_t)strtoul(group, NULL, 10)) == 0;
}

static bool copy_kallsyms(int target)
{
    int source = open("/proc/kallsyms", O_RDONLY | O_CLOEXEC);
    if (source < 0)
        return false;
    char chunk[16384];
    ssize_t size;
    while ((size = read(source, chunk, sizeof(chunk))) > 0 && write(target, chunk, (size_t)size) == size)
        continue;
    close(source);
    return size == 0;
}

static void save_kallsyms(const char *recording)
{
    char path[PATH_MAX];
    char old_path[PATH_MAX];
    snprintf(path, sizeof(path), "%s" SAVED_KALLSYMS_ENDING, recording);
    /* As perf does with the recording. */
    snprintf(old_path, sizeof(old_path), "%s.old" SAVED_KALLSYMS_ENDING, recording);
    rename(path, old_path);

    int copy = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (copy < 0) {
        print_error(path, strerror(errno));
        return;
    }
    /* Half a list would give the rest of the kernel the name of its last symbol. */
    if (!copy_kallsyms(copy)) {
        print_error(path, "Warning: the kernel's symbols could not be saved. Is the disk full?");
        unlink(path);
    } else if (!give_to_caller(copy)) {
        print_error(path, strerror(errno));
    }
    close(copy);
}

void hand_over(const char *recording, bool has_kernel_symbols)
{
    /* Only a file that perf has made, and not what a link or a device's name leads to. */
    int descriptor = open(recording, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (descriptor < 0)
        return;
    struct stat status;
    if (fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode) && status.st_nlink == 1) {
        if (!give_to_caller(descriptor))
            print_error(recording, strerror(errno));
        if (has_kernel_symbols)
            save_kallsyms(recording);
    }
    close(descriptor);
}
