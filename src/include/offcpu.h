/*
 * liboffcpu turns interrupt tracepoints into time that threads paid.
 *
 * A recording is read twice, with the same records in the same order. The names here mean:
 *
 *     survey    the first pass, which checks the recording and adds up its time without any stacks
 *     charger   the second pass, which turns that time into samples and context switches for hotspot
 *     host      the program that reads the file, unwinds stacks and writes hotspot's stream
 *     listener  what connects a query of offcpuledger.h to the first pass
 *
 * The library does no I/O and has no global state. Zero a struct before you fill it. Functions that return int give 0
 * or -ENOMEM, unless they say otherwise.
 */
#ifndef OFFCPU_H
#define OFFCPU_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Input */

struct offcpu_field {
    const char *name;
    uint32_t offset;
    uint32_t size;
};

struct offcpu_event {
    /* From the tracepoint's format, not the free-text name that perf shows. NULL for other events. */
    const char *system;
    const char *name;
    const struct offcpu_field *fields; /* the common ones too */
    size_t field_count;
    bool lacks_format; /* a tracepoint that the file does not describe */

    uint64_t period;
    bool uses_frequency;
    bool samples_have_period;
    bool samples_have_stack;
    bool samples_read_group; /* they carry the costs of other events too */
    bool is_clock;
    bool names_waits;       /* hotspot takes the stack of a wait from this event */
    bool counts_cycles;     /* a clock whose period is not in nanoseconds */
    bool covers_some_cores; /* a clock for one sort of core, on a CPU with two */
    size_t group;           /* equal for events that the kernel enables together; 0 for none */
};

/*
 * The BPF collector stores its records as tracepoints, which need nothing special. But a file that was cut short has
 * lost their formats. If `id` is one of theirs, this sets the event's system, name and fields, and returns true.
 */
#define OFFCPU_RESTORED_FIELDS 64
bool offcpu_restore_format(uint64_t id, struct offcpu_event *event, struct offcpu_field fields[OFFCPU_RESTORED_FIELDS]);

struct offcpu_listener;

struct offcpu_recording {
    const struct offcpu_event *events;
    size_t event_count;
    bool big_endian;
    const char *kernel_release; /* or NULL */
    bool estimates;             /* from clock samples, if no softirq tracepoint was recorded */
    bool is_ftrace;
    const struct offcpu_listener *listener; /* see offcpuledger.h; or NULL */
};

#define OFFCPU_UNKNOWN_CPU UINT32_MAX

struct offcpu_place {
    uint64_t time;
    int32_t pid;
    int32_t tid;
    uint32_t cpu;
};

enum offcpu_record_type {
    OFFCPU_SAMPLE,
    OFFCPU_SWITCH_OUT,
    OFFCPU_SWITCH_IN,
    OFFCPU_FORK,
    OFFCPU_EXIT,
    OFFCPU_COMM,
    OFFCPU_LOST,
};

struct offcpu_symbols {
    void *context;
    /* The kernel's function or variable at an address, or NULL. `offset` may be NULL. */
    const char *(*find)(void *context, uint64_t address, uint64_t *offset);
};

struct offcpu_record {
    enum offcpu_record_type type;
    struct offcpu_place place;

    size_t event;    /* OFFCPU_SAMPLE: index into the recording's events */
    uint64_t period; /* OFFCPU_SAMPLE: 0 if it has none */
    const void *payload;
    size_t payload_size;

    const char *comm; /* OFFCPU_COMM */
    uint64_t lost;    /* OFFCPU_LOST */

    /* OFFCPU_SAMPLE: the kernel's part of the call chain, innermost first */
    const uint64_t *kernel_frames;
    size_t kernel_frame_count;
    const struct offcpu_symbols *symbols; /* or NULL */

    int32_t parent;     /* OFFCPU_FORK: the parent's pid, or 0 */
    const char *cgroup; /* OFFCPU_SAMPLE: its path, or NULL */
};

/* First pass */

enum offcpu_kind {
    OFFCPU_SOFTIRQ,
    OFFCPU_HARDIRQ,
    OFFCPU_LOCK,
    OFFCPU_KIND_COUNT,
};

enum offcpu_method {
    OFFCPU_DECLINED,  /* no honest time exists: only `samples` and `count` are set */
    OFFCPU_MEASURED,  /* every event */
    OFFCPU_SCALED,    /* true pairs, 1 in N */
    OFFCPU_ESTIMATED, /* anything else */
};

struct offcpu_row {
    enum offcpu_kind kind;
    const char *name; /* UTF-8; controls, backslashes and broken sequences are spelled \xNN */
    enum offcpu_method method;
    bool is_lower_bound;
    uint64_t samples;
    uint64_t count;
    uint64_t total_ns;
    uint64_t max_ns;     /* known only if measured */
    uint64_t off_cpu_ns; /* the part of the total that delayed ordinary threads */
    uint64_t error_ns;   /* the 95% bound on the total's sampling error */
    bool lacks_count;
};

enum offcpu_reason {
    OFFCPU_LOST_RECORDS,
    OFFCPU_LOST_INSIDE,
    OFFCPU_MISSING_ENTRY,
    OFFCPU_MISSING_EXIT,
    OFFCPU_UNSEEN_SWITCH,
    OFFCPU_OUT_OF_ORDER,
    OFFCPU_BAD_PAYLOAD,
    OFFCPU_LOCK_LOST_INSIDE,
    OFFCPU_LOCK_MISSING_BEGIN,
    OFFCPU_LOCK_MISSING_END,
    OFFCPU_REASON_COUNT,
};

enum offcpu_severity {
    OFFCPU_WARNING, /* figures are missing or too low */
    OFFCPU_NOTE,    /* how to read the figures */
};

struct offcpu_message {
    enum offcpu_severity severity;
    const char *text;
};

/* Later versions may have kinds from OFFCPU_KIND_COUNT on. These two return NULL past the last. */
const char *offcpu_kind_name(enum offcpu_kind kind);
const char *offcpu_kind_column_name(enum offcpu_kind kind); /* in hotspot */
/* All names, separated by commas. */
const char *offcpu_kind_list(void);
/* NULL for OFFCPU_DECLINED. */
const char *offcpu_method_name(enum offcpu_method method);
const char *offcpu_reason_name(enum offcpu_reason reason);
const char *offcpu_severity_name(enum offcpu_severity severity);
/* A lock row's name, or one of the shorter forms that `perf lock contention -Y` takes. */
bool offcpu_is_lock_type(const char *pattern);

struct offcpu_survey;

/* Keeps no pointer into the recording. Returns NULL when out of memory. */
struct offcpu_survey *offcpu_survey_new(const struct offcpu_recording *recording);
void offcpu_survey_free(struct offcpu_survey *survey);

/* Known from the events alone. */
bool offcpu_survey_has_interrupt_events(const struct offcpu_survey *survey);
/* If false, records cannot change the result. */
bool offcpu_survey_needs_records(const struct offcpu_survey *survey);

/* What each of the kernel's counters follows. It decides which events a thinned sample stands for. */
enum offcpu_scope {
    OFFCPU_SCOPE_UNKNOWN,
    OFFCPU_SCOPE_THREAD_ON_CPU, /* a command, or -p */
    OFFCPU_SCOPE_CPU,           /* -a or -C */
    OFFCPU_SCOPE_THREAD,        /* --per-thread */
};

void offcpu_survey_set_scope(struct offcpu_survey *survey, enum offcpu_scope scope);
/* Some of the machine's CPUs were not recorded, so a thread can run unseen. */
void offcpu_survey_note_missing_cpus(struct offcpu_survey *survey);

/* Context switches were asked for, so a thread without any kept running. Call these two before the first record. */
void offcpu_survey_note_switch_records(struct offcpu_survey *survey);
/* When the events were enabled and disabled. Threads that slept at either end get that time too. */
void offcpu_survey_set_extent(struct offcpu_survey *survey, uint64_t start, uint64_t end);

/* One moment in the recording's clock, and in nanoseconds since 1970. */
void offcpu_survey_set_wall_clock(struct offcpu_survey *survey, uint64_t time, uint64_t wall_time);
/* The free-text name that perf shows. It tells which events `hotspot-softirq record` has added for itself. */
void offcpu_survey_name_event(struct offcpu_survey *survey, size_t event, const char *name);

/* Records come in time order. */
int offcpu_survey_feed(struct offcpu_survey *survey, const struct offcpu_record *record);
/* PERF_RECORD_THROTTLE and UNTHROTTLE, in order with the records. `counter` is their stream id. */
int offcpu_survey_throttle(struct offcpu_survey *survey, const struct offcpu_place *place, size_t event,
                           uint64_t counter, bool is_throttled);
/* Adds the reader's warning about a damaged file. If records are missing, the totals become lower bounds. */
void offcpu_survey_note_damage(struct offcpu_survey *survey, const char *text, bool lacks_records);
/* `lost_samples` is the sum of PERF_RECORD_LOST_SAMPLES, which also covers losses at the very end. */
int offcpu_survey_finish(struct offcpu_survey *survey, uint64_t lost_samples);

/* Results, valid from offcpu_survey_finish() until the survey is freed. */
size_t offcpu_survey_row_count(const struct offcpu_survey *survey);
const struct offcpu_row *offcpu_survey_row(const struct offcpu_survey *survey, size_t index);
/* Names an error of that row's total which its bound does not cover, such as "inflated"; or NULL. */
const char *offcpu_survey_row_bias(const struct offcpu_survey *survey, size_t index);
size_t offcpu_survey_message_count(const struct offcpu_survey *survey);
const struct offcpu_message *offcpu_survey_message(const struct offcpu_survey *survey, size_t index);
uint64_t offcpu_survey_quality(const struct offcpu_survey *survey, enum offcpu_reason reason);

/* Second pass */

/* The host's own id. Equal stacks have equal ids. */
typedef uint32_t offcpu_stack;
#define OFFCPU_EMPTY_STACK 0

enum offcpu_column {
    OFFCPU_COLUMN_EVENT,         /* folded samples of `event` */
    OFFCPU_COLUMN_TIME,          /* nanoseconds of the leaf's kind */
    OFFCPU_COLUMN_WAIT,          /* no cost; sets the stack of the thread's next waits */
    OFFCPU_COLUMN_SPIKE,         /* the length of one unusually long interval or wait; only for an extended host */
    OFFCPU_COLUMN_HELD_UP,       /* off-CPU time without idle sleep; only for a host that shows blame */
    OFFCPU_COLUMN_SLOW_REQUESTS, /* where the requests of incidents spent their time; likewise */
};

struct offcpu_sample {
    struct offcpu_place place;
    offcpu_stack stack;
    const struct offcpu_row *leaf; /* a frame to put on top of the stack, or NULL */
    enum offcpu_column column;
    size_t event;
    uint64_t cost;
};

/* Output comes in time order, some time after the records that cause it. */
struct offcpu_host {
    void *context;
    /* Resolves the stack of the sample that is being fed, without that many of its innermost kernel frames. */
    offcpu_stack (*current_stack)(void *context, size_t skipped_frames);
    /* Sends the oldest of the records that the host was told to keep. */
    void (*send_kept)(void *context);
    void (*send_sample)(void *context, const struct offcpu_sample *sample);
    void (*send_switch)(void *context, const struct offcpu_place *place, bool out);
};

#define OFFCPU_ALL_KINDS ((1U << OFFCPU_KIND_COUNT) - 1)
#define OFFCPU_DEFAULT_FOLD_NS 5000000
#define OFFCPU_MAX_FOLD_NS 10000000000

struct offcpu_charge_options {
    unsigned kinds;    /* a bit for each offcpu_kind */
    uint64_t fold_ns;  /* 0 keeps every interval and sample */
    bool columns_only; /* no context switches, and so nothing in hotspot's off-CPU time */
};

/* Set `kinds` from a list of names or "none", and `fold_ns` from a time such as "500us". They return NULL or an error.
 */
const char *offcpu_parse_charge(const char *value, struct offcpu_charge_options *options);
const char *offcpu_parse_fold(const char *value, struct offcpu_charge_options *options);

enum offcpu_verdict {
    OFFCPU_KEEP,   /* hold the record until send_kept() */
    OFFCPU_FOLDED, /* its cost will be in a later sample */
};

struct offcpu_charger;

/* The survey must be finished, and outlive the charger. Returns NULL when out of memory. */
struct offcpu_charger *offcpu_charger_new(struct offcpu_survey *survey, const struct offcpu_charge_options *options,
                                          const struct offcpu_host *host);
void offcpu_charger_free(struct offcpu_charger *charger);

/* What an extended host adds to a sample. Later versions add fields at the end, as to the next. */
struct offcpu_sample_top {
    size_t size;
    const char *wait;    /* for the leaf "[wait] NAME" of a sample that has no other; or NULL */
    offcpu_stack inside; /* frames above the leaf */
    uint32_t padding;    /* the sample is to list its column this many more times, with a cost of 0 */
    const char *culprit; /* a frame such as "[behind] gzip", between the leaf and `inside`; or NULL */
};

/* Both get the host's context. */
struct offcpu_host_extension {
    size_t size;
    /* As current_stack(), but only that many of the innermost kernel frames. */
    offcpu_stack (*current_inside)(void *context, size_t frame_count);
    /* Takes the place of send_sample(). */
    void (*send_sample)(void *context, const struct offcpu_sample *sample, const struct offcpu_sample_top *top);
    bool shows_blame;
};

/* Adds the reasons of waits, the insides of softirqs and the spikes, and hides events. Call it before any record. */
void offcpu_charger_extend(struct offcpu_charger *charger, const struct offcpu_host_extension *extension);
/* If so, none of its samples is sent, and the host should give it no column. */
bool offcpu_charger_hides_event(const struct offcpu_charger *charger, size_t event);

/* Returns an offcpu_verdict or -ENOMEM. */
int offcpu_charger_feed(struct offcpu_charger *charger, const struct offcpu_record *record);
int offcpu_charger_finish(struct offcpu_charger *charger);

/* What hotspot's user has to know besides the survey's messages. Valid after offcpu_charger_finish(). */
size_t offcpu_charger_message_count(const struct offcpu_charger *charger);
const struct offcpu_message *offcpu_charger_message(const struct offcpu_charger *charger, size_t index);

#ifdef __cplusplus
}
#endif

#endif
