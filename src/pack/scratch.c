#include "pack/scratch.h"

#include "os/files.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define OPEN_FOLDERS 16

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status, (void)type, (void)place;
    remove(path);
    return 0;
}

static _Noreturn void remove_afterwards(const char *path, int lifeline)
{
    setsid();
    dup2(lifeline, STDIN_FILENO);
    closefrom(STDIN_FILENO + 1);
    while (read(STDIN_FILENO, &(char){0}, 1) < 0 && errno == EINTR)
        continue;
    _exit(nftw(path, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS));
}

bool scratch_open(struct scratch *scratch, struct failure *failure)
{
    const char *wanted = temporary_folder();
    char folder[PATH_MAX];
    int ends[2];
    errno = ENAMETOOLONG;
    if (!realpath(wanted, folder) ||
        snprintf(scratch->path, sizeof(scratch->path), "%s/hotspot-softirq.XXXXXX", folder) >=
            (int)sizeof(scratch->path) ||
        !mkdtemp(scratch->path))
        return fail(failure, "Cannot unpack it in %s: %s", wanted, strerror(errno));
    /* The remover keeps this mask, so that it outlives a signal to all of us. */
    sigset_t all;
    sigset_t former;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &former);
    pid_t remover = pipe2(ends, O_CLOEXEC) ? -1 : fork();
    if (remover == 0)
        remove_afterwards(scratch->path, ends[0]);
    sigprocmask(SIG_SETMASK, &former, NULL);
    if (remover < 0) {
        fail(failure, "Cannot unpack it: %s", strerror(errno));
        rmdir(scratch->path);
        return false;
    }
    close(ends[0]);
    scratch->remover = remover;
    scratch->lifeline = ends[1];
    return true;
}

void scratch_close(struct scratch *scratch)
{
    if (!scratch->remover)
        return;
    close(scratch->lifeline);
    waitpid(scratch->remover, NULL, 0);
    scratch->remover = 0;
}
