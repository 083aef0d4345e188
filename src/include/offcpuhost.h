/*
 * What a program that reads perf.data and writes hotspot's stream would otherwise have to do around offcpu.h.
 *
 *     header   describes the events as the file does, and gives a survey
 *     writer   a charger that keeps the stacks and the delayed messages, and encodes its output
 *     filter   a survey and a writer in one, for a host that reads its input only once
 *
 * A message is one record of hotspot's stream, from its type byte on. The library makes only those that all releases
 * of hotspot read alike. Each struct starts with its size, and later versions add fields at the end.
 */
#ifndef OFFCPU_HOST_H
#define OFFCPU_HOST_H

#include "offcpu.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The header */

#define OFFCPU_ATTRIBUTES_SIZE 64

struct offcpu_perf_event {
    size_t size;
    /* A struct perf_event_attr in this machine's byte order. Its first OFFCPU_ATTRIBUTES_SIZE bytes are read. */
    const void *attributes;
    const char *name; /* as perf shows it */
    size_t group;     /* equal for the members of a group; 0 for none */

    /* From the format of a tracepoint. `tracepoint` is NULL or empty if the file has none. */
    const char *system;
    const char *tracepoint;
    const struct offcpu_field *fields; /* the common ones too */
    size_t field_count;
};

/* A text that the file lacks is NULL or empty. */
struct offcpu_perf_header {
    size_t size;
    const struct offcpu_perf_event *events; /* in the order of their ids in the stream */
    size_t event_count;
    bool big_endian;
    const char *kernel_release;
    const char *architecture;
    const char *cpu_id;
    uint32_t online_cpu_count;
    uint64_t start; /* the feature "sample time", or 0 */
    uint64_t end;

    bool estimates; /* these two as in offcpu_recording */
    const struct offcpu_listener *listener;
};

/*
 * As offcpu_survey_new(). It also names the events, and notes the switch records and the extent. The symbols of all
 * records must give an address the same name.
 */
struct offcpu_survey *offcpu_survey_from_header(const struct offcpu_perf_header *header);
/* An entry of PERF_RECORD_ID_INDEX, with -1 for "any". These tell the scope, and whether CPUs are missing. */
int offcpu_survey_note_counter(struct offcpu_survey *survey, int32_t cpu, int32_t tid);

/* The writer */

/* hotspot shows the text of an error whatever its code. This one is none of perfparser's. */
#define OFFCPU_NOTICE_CODE 4

struct offcpu_output {
    size_t size;
    void *context;
    void (*send)(void *context, const void *message, size_t size);
    /* Sends an error with OFFCPU_NOTICE_CODE. The text is UTF-8, and starts with "Warning: " or "Note: ". */
    void (*send_notice)(void *context, enum offcpu_severity severity, const char *text);
    /* Both send the definitions, and return the id. Each name of a frame comes once. */
    int32_t (*define_string)(void *context, const char *text);
    int32_t (*define_frame)(void *context, const char *name);
    /* Otherwise notes are sent only if softirq time is in doubt, since stock hotspot lists them as errors. */
    bool wants_all_notes;
};

struct offcpu_writer_host {
    size_t size;
    void *context;
    /* The location ids of the sample that is being fed, innermost first. */
    const int32_t *(*current_frames)(void *context, size_t *count);
    /* An unused id for an event, which the writer then defines. */
    int32_t (*reserve_event)(void *context);
};

struct offcpu_writer;

/* The survey must be finished, and outlive the writer. Returns NULL when out of memory. */
struct offcpu_writer *offcpu_writer_new(struct offcpu_survey *survey, const struct offcpu_charge_options *options,
                                        const struct offcpu_writer_host *host, const struct offcpu_output *output);
void offcpu_writer_free(struct offcpu_writer *writer);

/* The name under which the host is to define one of the recording's events, or NULL for its own. */
const char *offcpu_writer_event_name(const struct offcpu_writer *writer, size_t event);
/* Returns an offcpu_verdict or -ENOMEM. After OFFCPU_KEEP, give the record's message to offcpu_writer_keep(). */
int offcpu_writer_feed(struct offcpu_writer *writer, const struct offcpu_record *record);
int offcpu_writer_keep(struct offcpu_writer *writer, const void *message, size_t size);
/* Sends the rest, and the notices. */
int offcpu_writer_finish(struct offcpu_writer *writer);

/*
 * The filter
 *
 * The host unwinds and encodes everything as it would without the library. It shows the filter each record as it reads
 * it, and each message before it sends it. The filter holds them in memory, and orders them itself.
 */

struct offcpu_filter;

/* Sets `filter` to NULL if the recording has no interrupt or lock events. */
int offcpu_filter_new(const struct offcpu_perf_header *header, struct offcpu_filter **filter);
void offcpu_filter_free(struct offcpu_filter *filter);

/* For offcpu_survey_note_counter() and offcpu_survey_note_damage(). It stays the filter's. */
struct offcpu_survey *offcpu_filter_survey(struct offcpu_filter *filter);

/* These three come in the file's order. `kernel_frames` is the whole call chain here, with perf's context markers. */
int offcpu_filter_add_record(struct offcpu_filter *filter, const struct offcpu_record *record);
int offcpu_filter_add_throttle(struct offcpu_filter *filter, const struct offcpu_place *place, size_t event,
                               uint64_t counter, bool is_throttled);
void offcpu_filter_add_lost_samples(struct offcpu_filter *filter, uint64_t count);

/* Returns 1 if the filter has taken the message, 0 if the host is to send it now, or -ENOMEM. */
int offcpu_filter_take_message(struct offcpu_filter *filter, const void *message, size_t size);

/* Sends all that was taken, with the time that was found. Call it once. `symbols` may be NULL. */
int offcpu_filter_finish(struct offcpu_filter *filter, const struct offcpu_charge_options *options,
                         const struct offcpu_symbols *symbols, const struct offcpu_output *output);

#ifdef __cplusplus
}
#endif

#endif
