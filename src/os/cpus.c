#include "os/cpus.h"

#include "os/input.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void read_cpu_list(const char *name, struct array *list)
{
    char path[64];
    char line[4096];
    snprintf(path, sizeof(path), "/sys/devices/system/cpu/%s", name);
    read_first_line(path, line, sizeof(line));
    line[strcspn(line, "\n")] = '\0';
    /* An empty list is an empty line or "(null)". The failure to parse that leaves a range behind. */
    size_t count = list->count;
    if (parse_ranges(line, UINT16_MAX, list))
        list->count = count;
}

bool cpu_list_has(const struct array *list, unsigned cpu)
{
    ARRAY_FOR_EACH (const struct offcpu_range, range, list) {
        if (range->first <= cpu && cpu <= range->last)
            return true;
    }
    return false;
}

unsigned count_cpus(const char *name)
{
    struct array list = {0};
    read_cpu_list(name, &list);
    unsigned count = 0;
    ARRAY_FOR_EACH (const struct offcpu_range, range, &list)
        count += (unsigned)(range->last - range->first + 1);
    array_deinit(&list);
    return count;
}

unsigned long max_sample_rate(void)
{
    char line[32];
    read_first_line("/proc/sys/kernel/perf_event_max_sample_rate", line, sizeof(line));
    return strtoul(line, NULL, 10);
}
