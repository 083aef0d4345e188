#include "offcpuftrace.h"

#include "base/table.h"
#include "decode/ftraceevents.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* No line that we read is nearly as long. The rest of a longer one is skipped. */
#define MAX_LINE_LENGTH 1024
#define MAX_PREAMBLE_BYTES (1U << 20)
#define MAX_NAME_LENGTH 63
#define MAX_CPUS 8192

struct task {
    uint64_t tid;
    char name[MAX_NAME_LENGTH + 1];
};

struct offcpu_ftrace {
    char line[MAX_LINE_LENGTH];
    size_t line_length;

    /* The scan */
    uint64_t scanned_bytes;
    bool has_line_of_type[LINE_LOST + 1];
    bool lacks_flags;
    bool has_event[FTRACE_EVENT_COUNT];

    size_t index_of_event[FTRACE_EVENT_COUNT];
    struct offcpu_event events[FTRACE_EVENT_COUNT];
    struct offcpu_recording recording;

    /* A reading */
    offcpu_record_sink *sink;
    void *context;
    struct table tasks;
    uint64_t now;
    uint32_t overwritten_cpus;
    uint32_t first_unseen_cpu;
    bool has_seen_cpu[MAX_CPUS];
};

struct offcpu_ftrace *offcpu_ftrace_new(void)
{
    return calloc(1, sizeof(struct offcpu_ftrace));
}

void offcpu_ftrace_free(struct offcpu_ftrace *ftrace)
{
    if (ftrace)
        table_deinit(&ftrace->tasks);
    free(ftrace);
}

typedef int line_handler(struct offcpu_ftrace *ftrace, struct text text);

static int end_line(struct offcpu_ftrace *ftrace, line_handler *handle)
{
    struct text text = {ftrace->line, ftrace->line + ftrace->line_length};
    ftrace->line_length = 0;
    return handle(ftrace, text);
}

static int split_lines(struct offcpu_ftrace *ftrace, const char *bytes, size_t size, line_handler *handle)
{
    int result = size ? 0 : end_line(ftrace, handle);
    for (size_t i = 0; i < size && !result; i++) {
        if (bytes[i] == '\n' || bytes[i] == '\r')
            result = end_line(ftrace, handle);
        else if (ftrace->line_length < MAX_LINE_LENGTH)
            ftrace->line[ftrace->line_length++] = bytes[i];
    }
    return result;
}

static int scan_line(struct offcpu_ftrace *ftrace, struct text text)
{
    const struct line line = line_parse(text);
    ftrace->has_line_of_type[line.type] = true;
    size_t event = line.type == LINE_EVENT ? ftrace_event_named(line.event) : FTRACE_NO_EVENT;
    if (event != FTRACE_NO_EVENT) {
        ftrace->has_event[event] = true;
        ftrace->lacks_flags |= !line.has_flags;
    }
    return 0;
}

bool offcpu_ftrace_scan(struct offcpu_ftrace *ftrace, const void *bytes, size_t size)
{
    split_lines(ftrace, bytes, size, scan_line);
    ftrace->scanned_bytes += size;
    return ftrace->has_line_of_type[LINE_EVENT] || ftrace->scanned_bytes < MAX_PREAMBLE_BYTES;
}

enum offcpu_ftrace_verdict offcpu_ftrace_finding(const struct offcpu_ftrace *ftrace)
{
    const bool *has = ftrace->has_line_of_type;
    if (has[LINE_EVENT])
        return OFFCPU_FTRACE_READABLE;
    if (has[LINE_EVENT_IN_TICKS])
        return OFFCPU_FTRACE_COUNTS_TICKS;
    if (!has[LINE_HEADER])
        return OFFCPU_FTRACE_NOT_A_TRACE;
    return has[LINE_OTHER] || ftrace->scanned_bytes >= MAX_PREAMBLE_BYTES ? OFFCPU_FTRACE_OTHER_LAYOUT
                                                                          : OFFCPU_FTRACE_READABLE;
}

static bool *presence_of(struct offcpu_ftrace *ftrace, const char *name)
{
    return &ftrace->has_event[ftrace_event_named(text_of(name))];
}

const struct offcpu_recording *offcpu_ftrace_recording(struct offcpu_ftrace *ftrace)
{
    /* A wait can outlast a trace, or begin before it. */
    bool *has_begin = presence_of(ftrace, "contention_begin");
    bool *has_end = presence_of(ftrace, "contention_end");
    *has_begin = *has_end = *has_begin || *has_end;

    ftrace->recording = (struct offcpu_recording){
        .events = ftrace->events,
        .big_endian = __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__,
        .is_ftrace = true,
    };
    for (size_t event = 0; event < FTRACE_EVENT_COUNT; event++) {
        ftrace->index_of_event[event] = ftrace->has_event[event] ? ftrace->recording.event_count : SIZE_MAX;
        if (ftrace->has_event[event])
            ftrace->events[ftrace->recording.event_count++] = ftrace_event_describe(event, !ftrace->lacks_flags);
    }
    return &ftrace->recording;
}

static int send(struct offcpu_ftrace *ftrace, struct offcpu_record record)
{
    return ftrace->sink(ftrace->context, &record);
}

static int send_loss(struct offcpu_ftrace *ftrace, uint32_t cpu, uint64_t count)
{
    return send(ftrace,
                (struct offcpu_record){.type = OFFCPU_LOST, .place = {ftrace->now, -1, -1, cpu}, .lost = count});
}

/* The TASK column has a thread's last name, and the scheduler's fields have the name of the moment. */
static int name_thread(struct offcpu_ftrace *ftrace, struct offcpu_place place, struct text name, bool overrides)
{
    if (!place.tid || !text_length(name))
        return 0;
    struct task *task = TABLE_OBTAIN(&ftrace->tasks, struct task, &(uint64_t){(uint64_t)place.tid});
    if (!task)
        return -ENOMEM;
    if (text_length(name) > MAX_NAME_LENGTH)
        name.end = name.at + MAX_NAME_LENGTH;
    if (*task->name && (!overrides || text_equals(name, task->name)))
        return 0;

    memcpy(task->name, name.at, text_length(name));
    task->name[text_length(name)] = '\0';
    return send(ftrace, (struct offcpu_record){.type = OFFCPU_COMM, .place = place, .comm = task->name});
}

static int send_lifetime(struct offcpu_ftrace *ftrace, enum offcpu_record_type type, struct offcpu_place place)
{
    table_remove(&ftrace->tasks, &(uint64_t){(uint64_t)place.tid});
    return send(ftrace, (struct offcpu_record){.type = type, .place = place});
}

static int send_threads(struct offcpu_ftrace *ftrace, const struct line *line, const struct ftrace_fields *fields)
{
    struct offcpu_place subject = line->place;
    subject.pid = -1;
    subject.tid = (int32_t)fields->payload.subject;

    int result = name_thread(ftrace, line->place, fields->own_name, false);
    if (!result && fields->starts_subject)
        result = send_lifetime(ftrace, OFFCPU_FORK, subject);
    return result ? result : name_thread(ftrace, subject, fields->subject_name, false);
}

static int send_event(struct offcpu_ftrace *ftrace, const struct line *line, size_t event)
{
    struct ftrace_fields fields;
    bool is_valid = ftrace_event_parse(event, line, &fields);
    ftrace->now = line->place.time;

    int result = name_thread(ftrace, line->place, line->task, true);
    if (!result && is_valid)
        result = send_threads(ftrace, line, &fields);
    if (!result)
        result = send(ftrace, (struct offcpu_record){
                                  .type = OFFCPU_SAMPLE,
                                  .place = line->place,
                                  .event = ftrace->index_of_event[event],
                                  .payload = &fields.payload,
                                  .payload_size = is_valid ? sizeof(fields.payload) : 0,
                              });
    return !result && is_valid && fields.ends_thread ? send_lifetime(ftrace, OFFCPU_EXIT, line->place) : result;
}

/* An overwritten ring goes on losing events until its first line. */
static int follow_rings(struct offcpu_ftrace *ftrace, uint32_t cpu)
{
    bool was_losing = ftrace->first_unseen_cpu < ftrace->overwritten_cpus;
    int result = was_losing ? send_loss(ftrace, ftrace->first_unseen_cpu, 0) : 0;
    if (cpu < MAX_CPUS)
        ftrace->has_seen_cpu[cpu] = true;
    while (ftrace->first_unseen_cpu < MAX_CPUS && ftrace->has_seen_cpu[ftrace->first_unseen_cpu])
        ftrace->first_unseen_cpu++;
    return result;
}

static int read_line(struct offcpu_ftrace *ftrace, struct text text)
{
    const struct line line = line_parse(text);
    switch (line.type) {
    case LINE_EVENT: {
        int result = follow_rings(ftrace, line.place.cpu);
        if (result)
            return result;
        size_t event = ftrace_event_named(line.event);
        if (event != FTRACE_NO_EVENT)
            return send_event(ftrace, &line, event);
        /* One of our events behind a column that we do not know. */
        if (!text_length(line.event) && ftrace_event_occurs_in(line.fields))
            return send_loss(ftrace, line.place.cpu, 1);
        /* It still shows that its thread is running, and how long the trace lasts. */
        ftrace->now = line.place.time;
        return send(ftrace, (struct offcpu_record){.type = OFFCPU_SAMPLE, .place = line.place, .event = SIZE_MAX});
    }
    case LINE_LOST:
        if (line.overwritten_cpus)
            ftrace->overwritten_cpus = line.overwritten_cpus;
        return send_loss(ftrace, line.place.cpu, line.lost);
    case LINE_OTHER:
    case LINE_EVENT_IN_TICKS:
        return ftrace_event_occurs_in(text) ? send_loss(ftrace, OFFCPU_UNKNOWN_CPU, 1) : 0;
    default:
        return 0;
    }
}

int offcpu_ftrace_read(struct offcpu_ftrace *ftrace, const void *bytes, size_t size, offcpu_record_sink *sink,
                       void *context)
{
    ftrace->sink = sink;
    ftrace->context = context;
    int result = split_lines(ftrace, bytes, size, read_line);
    if (!size) {
        table_deinit(&ftrace->tasks);
        ftrace->now = ftrace->overwritten_cpus = ftrace->first_unseen_cpu = 0;
        memset(ftrace->has_seen_cpu, 0, sizeof(ftrace->has_seen_cpu));
    }
    return result;
}
