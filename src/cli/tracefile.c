#include "cli/tracefile.h"

#include "offcpuftrace.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

struct pass {
    struct offcpu_ftrace *ftrace;
    offcpu_record_sink *sink; /* NULL for the scan */
    void *context;
    bool has_begun;
    bool is_perf_script;
};

/* Files that are easily taken for ours. */
static const char *explain_other_format(const char *bytes, size_t size)
{
    static const struct {
        const char *start;
        const char *cause;
    } formats[] = {
        {"PERFILE2", "Not a perf.data file, but a compressed one. Unpack it, or pipe it in."},
        {"\x17\x08\x44tracing", "It is trace-cmd's binary file. Pipe `trace-cmd report -t` into `report -`."},
        {"\xff\xfe", "It is text in UTF-16. Convert it with: iconv -f utf-16 -t utf-8"},
        {"\xfe\xff", "It is text in UTF-16. Convert it with: iconv -f utf-16 -t utf-8"},
    };
    for (size_t i = 0; i < sizeof(formats) / sizeof(*formats); i++) {
        if (size >= strlen(formats[i].start) && memcmp(bytes, formats[i].start, strlen(formats[i].start)) == 0)
            return formats[i].cause;
    }
    return NULL;
}

/* perf puts the system before an event's name, and a colon behind it. */
static bool has_perf_event_names(const char *bytes, size_t size)
{
    static const char *const names[] = {" irq:softirq_entry: ", " irq:softirq_exit: ", " irq:irq_handler_entry: ",
                                        " sched:sched_switch: ", " lock:contention_begin: "};
    for (size_t i = 0; i < sizeof(names) / sizeof(*names); i++) {
        if (memmem(bytes, size, names[i], strlen(names[i])))
            return true;
    }
    return false;
}

static bool consume(void *context, const char *bytes, size_t size, struct failure *failure)
{
    struct pass *pass = context;
    if (pass->sink)
        return offcpu_ftrace_read(pass->ftrace, bytes, size, pass->sink, pass->context) == 0 ||
               fail(failure, "%s", strerror(ENOMEM));

    const char *cause = pass->has_begun ? NULL : explain_other_format(bytes, size);
    pass->is_perf_script |= !pass->has_begun && has_perf_event_names(bytes, size);
    pass->has_begun = true;
    return cause ? fail(failure, "%s", cause) : offcpu_ftrace_scan(pass->ftrace, bytes, size);
}

static bool read_all(int descriptor, struct pass *pass, struct failure *failure)
{
    return lseek(descriptor, 0, SEEK_SET) < 0 ? fail(failure, "%s", strerror(errno))
                                              : unpack(descriptor, consume, pass, failure);
}

static bool scan(int descriptor, struct offcpu_ftrace *ftrace, struct failure *failure)
{
    struct pass pass = {.ftrace = ftrace};
    bool has_read = read_all(descriptor, &pass, failure);
    if (pass.is_perf_script && offcpu_ftrace_finding(ftrace) == OFFCPU_FTRACE_NOT_A_TRACE)
        return fail(failure, "It is the text of `perf script`, which does not say what was thinned or lost. Give the "
                             "perf.data file itself.");
    if (!has_read)
        return false;
    switch (offcpu_ftrace_finding(ftrace)) {
    case OFFCPU_FTRACE_READABLE:
        return true;
    case OFFCPU_FTRACE_OTHER_LAYOUT:
        return fail(failure, "No line has ftrace's usual columns. Use the nop tracer, with options/context-info on and "
                             "options/latency-format off, or `trace-cmd report` without -l.");
    case OFFCPU_FTRACE_COUNTS_TICKS:
        return fail(failure, "Its timestamps are not seconds. Set trace_clock to local, global or mono.");
    default:
        return false;
    }
}

static int feed_survey(void *survey, const struct offcpu_record *record)
{
    return offcpu_survey_feed(survey, record);
}

static int feed_ledger(void *ledger, const struct offcpu_record *record)
{
    return offcpu_ledger_replay(ledger, record);
}

static bool replay(int descriptor, struct offcpu_ftrace *ftrace, struct offcpu_ledger *ledger, struct failure *failure)
{
    offcpu_ledger_begin_replay(ledger, NULL);
    return read_all(descriptor, &(struct pass){.ftrace = ftrace, .sink = feed_ledger, .context = ledger}, failure) &&
           offcpu_ledger_end_replay(ledger) == 0;
}

static struct offcpu_survey *read_scanned(int descriptor, struct offcpu_ftrace *ftrace, struct offcpu_ledger *ledger,
                                          struct failure *failure)
{
    struct offcpu_recording recording = *offcpu_ftrace_recording(ftrace);
    recording.listener = offcpu_ledger_listener(ledger);
    struct offcpu_survey *survey = offcpu_survey_new(&recording);
    if (survey) {
        offcpu_survey_set_scope(survey, OFFCPU_SCOPE_CPU);
        if (read_all(descriptor, &(struct pass){.ftrace = ftrace, .sink = feed_survey, .context = survey}, failure) &&
            offcpu_survey_finish(survey, 0) == 0 &&
            (!offcpu_ledger_needs_stacks(ledger) || replay(descriptor, ftrace, ledger, failure)))
            return survey;
    }
    if (!*failure->cause)
        fail(failure, "%s", strerror(ENOMEM));
    offcpu_survey_free(survey);
    return NULL;
}

struct offcpu_survey *read_trace_file(int descriptor, struct offcpu_ledger *ledger, struct failure *failure)
{
    struct offcpu_ftrace *ftrace = offcpu_ftrace_new();
    struct offcpu_survey *survey = NULL;
    if (!ftrace)
        fail(failure, "%s", strerror(ENOMEM));
    else if (scan(descriptor, ftrace, failure))
        survey = read_scanned(descriptor, ftrace, ledger, failure);
    offcpu_ftrace_free(ftrace);
    return survey;
}
