#include "record/pids.h"

#include <dirent.h>
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void add_number(struct array *numbers, long number)
{
    int *added = array_append(numbers, sizeof(*added));
    if (!added)
        errx(EXIT_FAILURE, "Out of memory.");
    *added = (int)number;
}

bool has_number(const struct array *numbers, int number)
{
    ARRAY_FOR_EACH (const int, item, numbers) {
        if (*item == number)
            return true;
    }
    return false;
}

void list_numbered_entries(const char *folder, struct array *numbers)
{
    DIR *entries = opendir(folder);
    for (const struct dirent *entry; entries && (entry = readdir(entries));) {
        long number = strtol(entry->d_name, NULL, 10);
        if (number > 0)
            add_number(numbers, number);
    }
    if (entries)
        closedir(entries);
}

/* Returns 0 if the process is gone. */
static long parent_of(int pid)
{
    char text[512];
    snprintf(text, sizeof(text), "/proc/%d/stat", pid);
    FILE *file = fopen(text, "re");
    text[file ? fread(text, 1, sizeof(text) - 1, file) : 0] = '\0';
    if (file)
        fclose(file);
    /* The name before it can hold anything. */
    const char *name_end = strrchr(text, ')');
    return name_end && strlen(name_end) > strlen(") S ") ? strtol(name_end + strlen(") S "), NULL, 10) : 0;
}

void add_descendants(struct array *pids)
{
    struct array all = {0};
    struct array parents = {0};
    list_numbered_entries("/proc", &all);
    ARRAY_FOR_EACH (const int, pid, &all)
        add_number(&parents, *pid == getpid() ? 0 : parent_of(*pid));

    for (size_t known = 0; known < pids->count; known++) {
        for (size_t i = 0; i < parents.count; i++) {
            int pid = ((const int *)all.items)[i];
            if (((const int *)parents.items)[i] == ((const int *)pids->items)[known] && !has_number(pids, pid))
                add_number(pids, pid);
        }
    }
    array_deinit(&all);
    array_deinit(&parents);
}

void drop_ended(struct array *pids)
{
    int *items = pids->items;
    size_t count = 0;
    for (size_t i = 0; i < pids->count; i++) {
        if (getsid(items[i]) >= 0)
            items[count++] = items[i];
    }
    pids->count = count;
}
