#include "os/clock.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define NS_PER_S 1000000000

/* A time namespace shifts our clocks, but not those of the records. */
static void undo_time_namespace(struct moment *moment)
{
    FILE *offsets = fopen("/proc/self/timens_offsets", "re");
    if (!offsets)
        return;
    for (char line[128]; fgets(line, sizeof(line), offsets);) {
        char *rest = line + strcspn(line, " ");
        uint64_t offset = (uint64_t)strtoll(rest, &rest, 10) * NS_PER_S;
        offset += strtoull(rest, NULL, 10);
        if (strstr(line, "boottime")) {
            moment->ns[CLOCK_BOOTTIME] -= offset;
        } else if (strstr(line, "monotonic")) {
            moment->ns[CLOCK_MONOTONIC] -= offset;
            moment->ns[CLOCK_MONOTONIC_RAW] -= offset;
        }
    }
    fclose(offsets);
}

struct moment moment_now(void)
{
    static const clockid_t clocks[] = {CLOCK_MONOTONIC, CLOCK_MONOTONIC_RAW, CLOCK_REALTIME, CLOCK_BOOTTIME, CLOCK_TAI};
    struct moment moment = {0};
    for (size_t i = 0; i < sizeof(clocks) / sizeof(*clocks); i++) {
        struct timespec time;
        if (clock_gettime(clocks[i], &time) == 0)
            moment.ns[clocks[i]] = timespec_ns(time);
    }
    undo_time_namespace(&moment);
    return moment;
}

uint64_t monotonic_ns(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return timespec_ns(time);
}

uint64_t monotonic_offset_ns(void)
{
    struct moment moment = {0};
    undo_time_namespace(&moment);
    return -moment.ns[CLOCK_MONOTONIC];
}
