#include "os/extent.h"

#include "os/perffile.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define NS_PER_S 1000000000
#define WORD sizeof(uint64_t)

static bool find_extent(struct perf_file *file, int descriptor, struct perf_section *section)
{
    return perf_file_init(file, descriptor) && perf_file_feature(file, FEATURE_SAMPLE_TIME, section) &&
           section->size >= 2 * WORD;
}

bool read_extent(const char *path, uint64_t *start_ns, uint64_t *end_ns)
{
    int descriptor = perf_file_open(path, O_RDONLY);
    if (descriptor < 0)
        return false;
    struct perf_file file;
    struct perf_section section;
    uint64_t start = 0;
    uint64_t end = 0;
    bool is_known = find_extent(&file, descriptor, &section) && perf_file_number(&file, section.offset, WORD, &start) &&
                    perf_file_number(&file, section.offset + WORD, WORD, &end) && start && start <= end;
    close(descriptor);
    if (is_known) {
        *start_ns = start;
        *end_ns = end;
    }
    return is_known;
}

/* The feature starts with its version and the clock's id, in one word. */
bool read_wall_clock(int descriptor, uint64_t *time_ns, uint64_t *wall_time_ns)
{
    struct perf_file file;
    struct perf_section section;
    return perf_file_init(&file, descriptor) && perf_file_feature(&file, FEATURE_CLOCK_DATA, &section) &&
           section.size >= 3 * WORD && perf_file_number(&file, section.offset + WORD, WORD, wall_time_ns) &&
           perf_file_number(&file, section.offset + 2 * WORD, WORD, time_ns);
}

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
            moment.ns[clocks[i]] = (uint64_t)time.tv_sec * NS_PER_S + (uint64_t)time.tv_nsec;
    }
    undo_time_namespace(&moment);
    return moment;
}

uint64_t monotonic_ns(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (uint64_t)time.tv_sec * NS_PER_S + (uint64_t)time.tv_nsec;
}

uint64_t monotonic_offset_ns(void)
{
    struct moment moment = {0};
    undo_time_namespace(&moment);
    return -moment.ns[CLOCK_MONOTONIC];
}

/* All events of a recording share their clock. */
static bool read_clock(const struct perf_file *file, clockid_t *clock)
{
    struct perf_event_attr event;
    bool has_read = perf_file_event(file, 0, &event);
    *clock = event.clockid;
    return has_read && event.use_clockid && *clock >= 0 && *clock <= CLOCK_TAI;
}

/* In a time namespace, perf notes a time that is not on the clock of its records. */
static bool write_wall_clock(const struct perf_file *file, const struct moment *moment, clockid_t clock)
{
    struct perf_section section;
    return !perf_file_feature(file, FEATURE_CLOCK_DATA, &section) || section.size < 3 * WORD ||
           pwrite(file->descriptor, (uint64_t[]){moment->ns[CLOCK_REALTIME], moment->ns[clock]}, 2 * WORD,
                  (off_t)(section.offset + WORD)) == 2 * WORD;
}

bool write_extent(const char *path, const struct moment *start, const struct moment *end)
{
    int descriptor = perf_file_open(path, O_RDWR);
    if (descriptor < 0)
        return false;
    struct perf_file file;
    struct perf_section section;
    clockid_t clock;
    bool is_written =
        find_extent(&file, descriptor, &section) && read_clock(&file, &clock) &&
        write_wall_clock(&file, start, clock) &&
        pwrite(descriptor, (uint64_t[]){start->ns[clock], end->ns[clock]}, 2 * WORD, (off_t)section.offset) == 2 * WORD;
    return close(descriptor) == 0 && is_written;
}
