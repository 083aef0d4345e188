#include "cli/reading.h"

#include "aggregate/results.h"
#include "api/ledger.h"
#include "cli/packinput.h"
#include "cli/tracefile.h"
#include "offcpuftrace.h"
#include "perfdata/provenance.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

static bool may_be_ftrace(void *ftrace, const char *bytes, size_t size, struct failure *failure)
{
    return ftrace ? offcpu_ftrace_scan(ftrace, bytes, size) : fail(failure, "%s", strerror(ENOMEM));
}

/* Closes the input. */
static int spool_either(int input, struct failure *failure)
{
    struct offcpu_ftrace *ftrace = offcpu_ftrace_new();
    int descriptor = (is_packed_recording(input) ? copy_input : spool)(input, unpack, may_be_ftrace, ftrace, failure);
    offcpu_ftrace_free(ftrace);
    close(input);
    return descriptor;
}

static bool read_perf(struct reading *reading, int descriptor, struct pass_options options, struct failure *failure)
{
    options.listener = offcpu_ledger_listener(reading->ledger);
    options.progress = show_progress;
    options.progress_context = &(struct progress){0};
    reading->survey = read_first_pass(descriptor, &options, failure);
    bool has_read = reading->survey && (!offcpu_ledger_needs_stacks(reading->ledger) ||
                                        read_second_pass(descriptor, &options, reading->ledger, failure));
    show_progress(options.progress_context, 1);
    return has_read;
}

static bool read_either(struct reading *reading, int descriptor, const struct pass_options *options,
                        struct failure *failure)
{
    if (is_perf_recording(descriptor))
        return read_perf(reading, descriptor, *options, failure);
    reading->survey = read_trace_file(descriptor, reading->ledger, failure);
    if (reading->survey || *failure->cause)
        return reading->survey;

    /* perf's reader knows best what is wrong with a file that may have been a recording. */
    struct failure of_perf = {""};
    return read_perf(reading, descriptor, *options, &of_perf) ||
           fail(failure, "%s It is not ftrace text either.", of_perf.cause);
}

struct offcpu_ledger *new_ledger_for_incidents(void)
{
    struct offcpu_ledger *ledger = offcpu_ledger_new(&(struct offcpu_query){.kinds = ALL_KINDS});
    if (!ledger)
        return NULL;
    ledger_omit_budgets(ledger);
    offcpu_ledger_ask_for_waits(ledger,
                                &(struct offcpu_wait_query){sizeof(struct offcpu_wait_query), .wants_stacks = true});
    return ledger;
}

/* Only a whole reading tells when it was. */
static bool find_incident(size_t number, int descriptor, const struct pass_options *options, struct time_window *window,
                          struct failure *failure)
{
    struct reading whole = {.ledger = new_ledger_for_incidents()};
    if (!whole.ledger)
        return false;
    bool is_read = read_either(&whole, descriptor, options, failure) && offcpu_ledger_close(whole.ledger);
    const struct array *incidents = &ledger_summary(whole.ledger)->incidents.items;
    const struct listed_incident *listed = is_read ? array_at(incidents, number - 1, sizeof(*listed)) : NULL;
    if (listed) {
        window->from = listed->incident->start;
        window->to = listed->incident->end;
    } else if (is_read) {
        fail(failure, "There is no incident %zu. The recording has %zu.", number, incidents->count);
    }
    reading_deinit(&whole);
    return listed && lseek(descriptor, 0, SEEK_SET) == 0;
}

static bool summarize(struct reading *reading, int descriptor, const struct pass_options *options,
                      struct failure *failure)
{
    const struct report_filters *filters = reading->filters;
    struct time_window window;
    if (!time_range_resolve(&filters->time, descriptor, &window, failure) ||
        (filters->incident && !find_incident(filters->incident, descriptor, options, &window, failure)))
        return false;
    ledger_set_range(reading->ledger, window.from, window.to);
    ledger_keep_one_incident(reading->ledger, filters->incident);
    const struct offcpu_statement *statement =
        read_either(reading, descriptor, options, failure) ? offcpu_ledger_close(reading->ledger) : NULL;
    if (!statement || !time_window_check(&window, ledger_summary(reading->ledger), failure) ||
        !read_provenance(descriptor, &reading->texts, &reading->provenance))
        return false;
    reading->provenance.filters = filters->options.items;
    reading->provenance.filter_count = filters->options.count;
    ledger_set_provenance(reading->ledger, &reading->provenance);
    reading->summary = statement;
    return true;
}

/* `name` is for messages. */
static bool read_file(struct reading *reading, const char *name, const char *path, const struct pass_options *options)
{
    int descriptor = open_recording(path);
    if (descriptor < 0)
        return false;

    struct failure failure = {""};
    descriptor = spool_either(descriptor, &failure);
    char start[512];
    ssize_t size = descriptor < 0 ? 0 : pread(descriptor, start, sizeof(start), 0);
    if (size > 0 && starts_as_pack(start, (size_t)size))
        fail(&failure, "A pack cannot come through a pipe. Name the file.");

    struct chosen_kallsyms kallsyms;
    struct pass_options completed = *options;
    completed.kallsyms = choose_kernel_symbols(&kallsyms, options->kallsyms, path, descriptor);
    if (reading->ledger && !*failure.cause)
        summarize(reading, descriptor, &completed, &failure);
    kallsyms_close(&kallsyms);
    if (descriptor >= 0)
        close(descriptor);
    reading->provenance.file = strcmp(name, "-") == 0 ? NULL : texts_intern(&reading->texts, name, 0);
    if (!reading->summary)
        print_error(name, *failure.cause ? failure.cause : strerror(ENOMEM));
    return reading->summary;
}

bool reading_init(struct reading *reading, const char *path, struct offcpu_ledger *ledger,
                  const struct pass_options *options, const struct report_filters *filters)
{
    *reading = (struct reading){.ledger = ledger, .filters = filters};
    struct unpacked pack = {0};
    struct pass_options completed = *options;
    struct debug_path debug_path;
    if (!open_if_pack(path, &pack))
        return false;
    if (unpacked_is_open(&pack))
        use_pack(&pack, &completed, &debug_path);
    bool is_read = read_file(reading, path, unpacked_is_open(&pack) ? pack.recording : path, &completed);
    unpacked_close(&pack);
    return is_read;
}

void reading_deinit(struct reading *reading)
{
    offcpu_ledger_free(reading->ledger);
    offcpu_survey_free(reading->survey);
    texts_deinit(&reading->texts);
}
