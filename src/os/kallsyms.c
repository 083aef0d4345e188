#include "os/kallsyms.h"

#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static bool is_list(const char *recording, size_t length, char path[PATH_MAX])
{
    struct stat status;
    return snprintf(path, PATH_MAX, "%.*s" SAVED_KALLSYMS_ENDING, (int)length, recording) < PATH_MAX &&
           stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

bool locate_saved_kallsyms(const char *recording, char path[PATH_MAX])
{
    char real[PATH_MAX];
    if (!realpath(recording, real))
        return false;
    if (is_list(real, strlen(real), path))
        return true;
    /* It may have been packed since, or be the header of a folder. */
    if (fnmatch("*.@(gz|xz|zst)", real, FNM_EXTMATCH) == 0)
        return is_list(real, (size_t)(strrchr(real, '.') - real), path);
    return fnmatch("?*/data", real, 0) == 0 && is_list(real, (size_t)(strrchr(real, '/') - real), path);
}
