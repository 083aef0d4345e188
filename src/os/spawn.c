#include "os/spawn.h"

#include "os/errors.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

bool find_parser(char path[static PATH_MAX])
{
    char self[PATH_MAX];
    snprintf(path, PATH_MAX, "/proc/self/exe");
    if (realpath(path, self)) {
        snprintf(path, PATH_MAX, "%s/hotspot-perfparser", dirname(self));
        if (access(path, X_OK) == 0)
            return true;
    }
    print_error(path, strerror(errno));
    return false;
}

int start_program(pid_t *child, char *const *command, int output, int errors)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    if (errors >= 0)
        posix_spawn_file_actions_adddup2(&actions, errors, STDERR_FILENO);

    sigset_t none;
    sigemptyset(&none);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);

    int error = posix_spawnp(child, *command, &actions, &attributes, command, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return error;
}

int read_output(char *const *command, char *text, size_t size)
{
    *text = '\0';
    int ends[2];
    if (pipe2(ends, O_CLOEXEC))
        return errno;
    pid_t child;
    int error = start_program(&child, command, ends[1], -1);
    close(ends[1]);

    size_t length = 0;
    for (ssize_t count; (count = read(ends[0], text + length, size - 1 - length)) > 0;)
        length += (size_t)count;
    text[length] = '\0';
    close(ends[0]);
    if (!error)
        waitpid(child, NULL, 0);
    return error;
}
