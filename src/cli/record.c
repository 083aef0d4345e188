#include "cli/command.h"
#include "model/error.h"
#include "model/rows.h"
#include "record/binarycache.h"
#include "record/draft.h"

#include <stdlib.h>
#include <unistd.h>

#define NS_PER_MS 1e6
/* /proc/stat counts in hundredths of a second, so a share of less would be noise. */
#define SMALLEST_MACHINE_TIME_NS 100000000

#define TEXT(number) #number
#define DEFAULT(number) "(default: " TEXT(number) ")"

/* clang-format off */
static const char usage[] =
    "Usage: hotspot-softirq record [OPTION...] [PERF-OPTION...] [-- COMMAND...]\n"
    "Records softirqs, the scheduler's waits and a clock profile with perf, until COMMAND ends or Ctrl-C.\n"
    "\n"
    "  -o, --output FILE   where to write (default: " DEFAULT_RECORDING "); the kernel's symbols go to FILE.kallsyms\n"
    "  -p, --pid PIDS      record these processes and all their children, not COMMAND\n"
    "  -a, --all-cpus      record the whole machine\n"
    "  -C, --cpu CPUS      record these CPUs\n"
    "      --hardirq       record hardirqs too\n"
    "      --locks         record kernel lock waits too\n"
    "      --max-rate N    above N softirqs or switches a second, record them more cheaply " DEFAULT(DEFAULT_MAX_RATE) "\n"
    "      --period N      always record 1 softirq in N; best a prime\n"
    "      --exact         record every softirq, and the stack of 1 in N " DEFAULT(DEFAULT_PERIOD) "\n"
    "  -F, --freq N        clock samples a second " DEFAULT(DEFAULT_FREQUENCY) "\n"
    "      --perf PROGRAM  the perf to run (default: the one on PATH)\n"
    "      --dry-run       print the perf command, and record nothing\n";
/* clang-format on */

/* All softirq rows as one. Its method is that of the largest. */
static struct offcpu_row sum_softirqs(const struct offcpu_survey *first_pass)
{
    struct offcpu_row sum = {.method = OFFCPU_DECLINED};
    struct error_sum error = {0};
    const struct offcpu_row *row;
    for (size_t i = 0; (row = offcpu_survey_row(first_pass, i)) && row->kind == OFFCPU_SOFTIRQ; i++) {
        uint64_t max_missing_ns = details_of_row(row)->max_missing_ns;
        sum.method = i ? sum.method : row->method;
        sum.total_ns += row->total_ns;
        error_add_shared(&error, (double)row->error_ns + (double)max_missing_ns);
        sum.is_lower_bound |= row->is_lower_bound && !max_missing_ns;
    }
    sum.error_ns = (uint64_t)error_bound(error);
    if (sum.method == OFFCPU_MEASURED && sum.error_ns)
        sum.method = OFFCPU_ESTIMATED;
    return sum;
}

static void print_result(const struct offcpu_survey *first_pass, uint64_t machine_ns)
{
    const struct offcpu_row sum = sum_softirqs(first_pass);
    if (sum.method == OFFCPU_DECLINED) {
        fputs("No softirq time was found", stderr);
    } else {
        fprintf(stderr, "Softirq time: %s%.1f ms, %s", sum.is_lower_bound ? "at least " : "",
                (double)sum.total_ns / NS_PER_MS, offcpu_method_name(sum.method));
        if (sum.error_ns)
            fprintf(stderr, " to within %.1f ms", (double)sum.error_ns / NS_PER_MS);
        if (offcpu_survey_row_bias(first_pass, 0))
            fprintf(stderr, " (%s)", offcpu_survey_row_bias(first_pass, 0));
    }
    /* Most kernels only sample that time at their ticks, and can find less than there was. */
    if (sum.method != OFFCPU_DECLINED && machine_ns >= SMALLEST_MACHINE_TIME_NS && sum.total_ns <= machine_ns)
        fprintf(stderr, "; about %.0f%% of the machine's %.0f ms (/proc/stat).\n",
                100 * (double)sum.total_ns / (double)machine_ns, (double)machine_ns / NS_PER_MS);
    else
        fprintf(stderr, "; /proc/stat estimates %.0f ms for the whole machine.\n", (double)machine_ns / NS_PER_MS);

    const struct offcpu_message *message;
    for (size_t i = 0; (message = offcpu_survey_message(first_pass, i)); i++) {
        if (message->severity == OFFCPU_WARNING)
            fprintf(stderr, "%s: %s\n", offcpu_severity_name(message->severity), message->text);
    }
}

static int record(struct session *session)
{
    const char *path = session->request->output;
    struct draft draft;
    if (!draft_may_replace(session->request))
        return EXIT_USAGE;

    struct outcome outcome = {.status = EXIT_FAILURE};
    int recording = -1;
    signals_hold(&session->signals);
    if (draft_open(&draft, path)) {
        session->output = *draft.file ? draft.file : path;
        outcome = record_with_perf(session);
        session->output = path;
        binaries_stop(&session->binaries);
        if (!draft_finish(&draft, &outcome, &recording) && !outcome.status)
            outcome.status = EXIT_FAILURE;
        cache_binaries(&session->binaries);
        binaries_deinit(&session->binaries);
    }
    signals_release(&session->signals);

    if (recording >= 0) {
        struct offcpu_survey *first_pass = read_recording(path, recording, &(struct pass_options){0});
        if (first_pass)
            print_result(first_pass, outcome.machine_softirq_ns);
        offcpu_survey_free(first_pass);
        close(recording);
    }
    return outcome.status;
}

static int run(const struct request *request)
{
    struct session session = {.request = request, .output = request->output};
    int status = EXIT_USAGE;
    if (targets_init(&session.targets, request))
        status = request->dry_run ? record_with_perf(&session).status : record(&session);
    targets_deinit(&session.targets);
    return status;
}

int record_command(int argc, char **argv)
{
    struct request request;
    int status = request_parse(&request, argc, argv) ? EXIT_SUCCESS : EXIT_USAGE;
    if (status == EXIT_SUCCESS && request.wants_help)
        fputs(usage, stdout);
    else if (status == EXIT_SUCCESS)
        status = run(&request);
    request_deinit(&request);
    return status;
}
