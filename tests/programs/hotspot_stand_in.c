/* Answers --version with $STAND_IN_VERSION. Otherwise it runs its arguments as a child, without that variable. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    const char *version = getenv("STAND_IN_VERSION");
    if (argc < 2 || !version)
        return 2;
    if (strcmp(argv[1], "--version") == 0)
        return puts(version) < 0;

    if (fork() == 0) {
        unsetenv("STAND_IN_VERSION");
        execv(argv[1], argv + 1);
        _exit(127);
    }
    int status;
    return wait(&status) > 0 && WIFEXITED(status) ? WEXITSTATUS(status) : 1;
}
