/* A perf.data that is open for reading, in file or pipe mode or as a folder: its events, features and parts. */
#pragma once

#include "base/table.h"
#include "os/errors.h"
#include "perfdata/walk.h"

#include <limits.h>

struct stored_event {
    union {
        struct perf_event_attr attributes;
        unsigned char stored[256]; /* with the fields of later kernels */
    };
    struct array ids; /* of uint64_t */
};

/* A file with records. Only the first part has a header. */
struct recording_part {
    struct perf_file file;
    struct perf_section records;
    char name[NAME_MAX + 1]; /* in the folder of perf record --threads; else empty */
};

struct recording {
    struct perf_file file;
    struct array events; /* of struct stored_event */
    struct table events_by_id;
    struct array parts;
    struct perf_section features[FEATURE_COUNT]; /* the offset is 0 where it has none */
};

/* The descriptor stays the caller's. It has to be closed after a failure too. */
bool recording_open(struct recording *recording, int descriptor, struct failure *failure);
void recording_close(struct recording *recording);

/* NULL if no event has that id. As in perf, 0 is the first event's, and a lone event has all. */
const struct stored_event *recording_event(const struct recording *recording, uint64_t id);
/* As perf_file_load(). It has overrun if the feature is missing. */
struct bytes recording_feature(const struct recording *recording, enum perf_feature feature, struct array *room);
/* A feature that is one text. It is empty if that is missing. */
const char *recording_text(const struct recording *recording, enum perf_feature feature, struct array *room);

/* All parts in turn. A cut ends only its own. */
enum walk_end recording_walk(const struct recording *recording, record_visitor *visit, void *context);
