#include "perfdata/extent.h"

#include "perfdata/recording.h"

#include <fcntl.h>
#include <unistd.h>

/* The feature of the clock starts with its version and the clock's id. */
#define WALL_TIME_AT WORD_SIZE

static bool read_pair(int descriptor, enum perf_feature feature, size_t at, uint64_t pair[2])
{
    struct perf_file file;
    struct perf_section section;
    if (!perf_file_init(&file, descriptor) || !perf_file_feature(&file, feature, &section))
        return false;
    struct array room = {0};
    struct bytes bytes = perf_file_load(&file, section, &room);
    bytes_take(&bytes, at);
    pair[0] = bytes_u64(&bytes);
    pair[1] = bytes_u64(&bytes);
    array_deinit(&room);
    return !bytes.has_overrun;
}

bool read_extent(int descriptor, uint64_t *start_ns, uint64_t *end_ns)
{
    uint64_t pair[2];
    if (!read_pair(descriptor, FEATURE_SAMPLE_TIME, 0, pair) || !pair[0] || pair[0] > pair[1])
        return false;
    *start_ns = pair[0];
    *end_ns = pair[1];
    return true;
}

bool read_wall_clock(int descriptor, uint64_t *time_ns, uint64_t *wall_time_ns)
{
    uint64_t pair[2];
    if (!read_pair(descriptor, FEATURE_CLOCK_DATA, WALL_TIME_AT, pair))
        return false;
    *wall_time_ns = pair[0];
    *time_ns = pair[1];
    return true;
}

static bool write_pair(const struct recording *recording, enum perf_feature feature, size_t at, const uint64_t pair[2])
{
    const struct perf_section section = recording->features[feature];
    return section.size >= at + 2 * WORD_SIZE &&
           pwrite(recording->file.descriptor, pair, 2 * WORD_SIZE, (off_t)(section.offset + at)) == 2 * WORD_SIZE;
}

static bool write_times(const struct recording *recording, const struct moment *start, const struct moment *end)
{
    /* All events of a recording share their clock. */
    const struct perf_event_attr *event = &recording_event(recording, 0)->attributes;
    clockid_t clock = event->clockid;
    if (!event->use_clockid || clock < 0 || clock > CLOCK_TAI)
        return false;
    /* In a time namespace, perf notes a time that is not on the clock of its records. */
    return (!recording->features[FEATURE_CLOCK_DATA].size ||
            write_pair(recording, FEATURE_CLOCK_DATA, WALL_TIME_AT,
                       (uint64_t[]){start->ns[CLOCK_REALTIME], start->ns[clock]})) &&
           write_pair(recording, FEATURE_SAMPLE_TIME, 0, (uint64_t[]){start->ns[clock], end->ns[clock]});
}

bool write_extent(const char *path, const struct moment *start, const struct moment *end)
{
    int descriptor = perf_file_open(path, O_RDWR);
    if (descriptor < 0)
        return false;
    struct recording recording;
    bool is_written =
        recording_open(&recording, descriptor, &(struct failure){""}) && write_times(&recording, start, end);
    recording_close(&recording);
    return close(descriptor) == 0 && is_written;
}
