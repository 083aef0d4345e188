#include "os/kallsyms.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

static long long modified_ms(const struct stat *status)
{
    return status->st_mtim.tv_sec * 1000LL + status->st_mtim.tv_nsec / 1000000;
}

bool find_saved_kallsyms(const char *recording, char path[PATH_MAX])
{
    char real[PATH_MAX];
    struct stat data;
    struct stat copy;
    return realpath(recording, real) && snprintf(path, PATH_MAX, "%s" SAVED_KALLSYMS_ENDING, real) < PATH_MAX &&
           stat(real, &data) == 0 && stat(path, &copy) == 0 && S_ISREG(data.st_mode) && S_ISREG(copy.st_mode) &&
           modified_ms(&copy) >= modified_ms(&data);
}
