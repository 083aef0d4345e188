#include "record/request.h"

#include "base/numbers.h"
#include "os/input.h"

#include <getopt.h>
#include <string.h>

#define MAX_NUMBER 1000000000
#define BARE_WORD 1

enum {
    OPTION_MAX_RATE = 256,
    OPTION_PERIOD,
    OPTION_EXACT,
    OPTION_HARDIRQ,
    OPTION_LOCKS,
    OPTION_DRY_RUN,
    OPTION_PERF,
    OPTION_CALL_GRAPH,
    OPTION_PER_THREAD,
    OPTION_NO_PERIOD,
    OPTION_ALL_USER,
    OPTION_OVERWRITE,
    OPTION_CONTROL,
};

/* perf's short options are all here, so that a cluster such as -gm64M is taken apart as perf would. */
static const char short_options[] = "-:ho:p:t:C:aF:u:G:c:D:Pne:j:k:m:r:I::S::z::bBdgiNqRsTvW";
static const struct option long_options[] = {
    {"help", no_argument, NULL, 'h'},
    {"output", required_argument, NULL, 'o'},
    {"pid", required_argument, NULL, 'p'},
    {"tid", required_argument, NULL, 't'},
    {"cpu", required_argument, NULL, 'C'},
    {"all-cpus", no_argument, NULL, 'a'},
    {"freq", required_argument, NULL, 'F'},
    {"uid", required_argument, NULL, 'u'},
    {"cgroup", required_argument, NULL, 'G'},
    {"event", required_argument, NULL, 'e'},
    {"mmap-pages", required_argument, NULL, 'm'},
    {"clockid", required_argument, NULL, 'k'},
    {"count", required_argument, NULL, 'c'},
    {"delay", required_argument, NULL, 'D'},
    {"no-buildid", no_argument, NULL, 'B'},
    {"no-buildid-cache", no_argument, NULL, 'N'},
    {"no-samples", no_argument, NULL, 'n'},
    {"max-rate", required_argument, NULL, OPTION_MAX_RATE},
    {"period", required_argument, NULL, OPTION_PERIOD},
    {"exact", no_argument, NULL, OPTION_EXACT},
    {"hardirq", no_argument, NULL, OPTION_HARDIRQ},
    {"locks", no_argument, NULL, OPTION_LOCKS},
    {"dry-run", no_argument, NULL, OPTION_DRY_RUN},
    {"perf", required_argument, NULL, OPTION_PERF},
    {"call-graph", required_argument, NULL, OPTION_CALL_GRAPH},
    {"per-thread", no_argument, NULL, OPTION_PER_THREAD},
    {"no-period", no_argument, NULL, OPTION_NO_PERIOD},
    {"all-user", no_argument, NULL, OPTION_ALL_USER},
    {"overwrite", no_argument, NULL, OPTION_OVERWRITE},
    {"control", required_argument, NULL, OPTION_CONTROL},
    {0},
};

static const struct {
    int option;
    const char *name;
    const char *reason;
} refusals[] = {
    {OPTION_PER_THREAD, "--per-thread", "It puts the entry and exit counters out of step, which gives wrong times."},
    {'c', "-c", "Each event has its own period. Use --period for the softirqs, and -F for the clock."},
    {'P', "-P", "It makes the kernel record every event of the thinned tracepoints."},
    {OPTION_NO_PERIOD, "--no-period", "The clock samples need their periods."},
    {'n', "-n", "Without samples there is nothing to show."},
    {OPTION_ALL_USER, "--all-user", "Softirqs run in the kernel."},
    {OPTION_OVERWRITE, "--overwrite", "It drops records unannounced, which gives wrong totals."},
    {OPTION_CONTROL, "--control", "record itself switches the events on and off."},
    {'D', "-D", "record itself switches the events on and off. Start the program first, and attach with -p."},
};

static bool parse_positive(const char *text, const char *expectation, unsigned long *value)
{
    uint64_t number = 0;
    if (!parse_number(text, MAX_NUMBER, &number) || !number)
        print_error(text, expectation);
    return (*value = (unsigned long)number);
}

static bool pass_to_perf(struct request *request, int option)
{
    for (size_t i = 0; i < sizeof(refusals) / sizeof(*refusals); i++) {
        if (refusals[i].option == option) {
            print_error(refusals[i].name, refusals[i].reason);
            return false;
        }
    }
    request->has_other_target |= option == 'u' || option == 'G';
    request->has_ring_size |= option == 'm';
    request->has_clock |= option == 'k';
    request->omits_build_ids |= option == 'B';
    request->omits_binaries |= option == 'B' || option == 'N';
    if (option == OPTION_CALL_GRAPH)
        arguments_add(&request->perf_options, "--call-graph=%s", optarg);
    else
        arguments_add(&request->perf_options, "-%c%s", option, optarg ? optarg : "");
    return true;
}

static bool take_option(struct request *request, int option)
{
    switch (option) {
    case 'h':
        return request->wants_help = true;
    case 'o':
        return (request->output = optarg);
    case 'p':
        return (request->pids = optarg);
    case 't':
        return (request->tids = optarg);
    case 'C':
        return (request->cpus = optarg);
    case 'a':
        return request->all_cpus = true;
    case 'F':
        return parse_positive(optarg, "-F takes the clock's samples a second.", &request->frequency);
    case OPTION_MAX_RATE:
        return parse_positive(optarg, "--max-rate takes a number of events a second.", &request->max_rate);
    case OPTION_PERIOD:
        return parse_positive(optarg, "--period takes a number, best a prime such as 101.", &request->period);
    case OPTION_EXACT:
        return request->exact = true;
    case OPTION_HARDIRQ:
        return request->hardirqs = true;
    case OPTION_LOCKS:
        return request->locks = true;
    case OPTION_DRY_RUN:
        return request->dry_run = true;
    case OPTION_PERF:
        return (request->perf = optarg);
    default:
        return pass_to_perf(request, option);
    }
}

static bool has_separator(char **arguments)
{
    while (*arguments && strcmp(*arguments, "--") != 0)
        arguments++;
    return *arguments;
}

static bool take_options(struct request *request, int argc, char **argv)
{
    opterr = 0;
    bool may_be_value = false; /* of a long option that only perf knows */
    for (int option; (option = getopt_long(argc, argv, short_options, long_options, NULL)) != -1;) {
        const char *word = argv[optind - 1];
        bool is_perfs = option == '?' && !optopt;
        if (option == BARE_WORD && !(may_be_value && has_separator(argv + optind))) {
            optind--;
            break;
        }
        if (option == BARE_WORD || is_perfs) {
            arguments_add(&request->perf_options, "%s", word);
        } else if (option == ':' || option == '?') {
            print_error(option == '?' && optopt < OPTION_MAX_RATE ? (char[]){'-', (char)optopt, '\0'} : word,
                        option == ':' ? "The option needs a value." : "No such option. See --help.");
            return false;
        } else if (!take_option(request, option)) {
            return false;
        }
        may_be_value = is_perfs && !strchr(word, '=');
    }
    request->command = optind < argc ? argv + optind : NULL;
    return true;
}

bool request_parse(struct request *request, int argc, char **argv)
{
    *request = (struct request){
        .perf = "perf", .output = DEFAULT_RECORDING, .max_rate = DEFAULT_MAX_RATE, .frequency = DEFAULT_FREQUENCY};
    if (!take_options(request, argc, argv))
        return false;

    const char *fault = NULL;
    if (!!request->pids + !!request->tids + (request->cpus || request->all_cpus) > 1)
        fault = "Give only one of -p, -t, and -a or -C.";
    else if (!request->command && !request_has_target(request) && !request->wants_help)
        fault = "Give a command, -p PID, -a or -C CPUS. See --help.";
    if (fault)
        print_error("record", fault);
    return !fault;
}

void request_deinit(struct request *request)
{
    arguments_deinit(&request->perf_options);
}

bool request_has_target(const struct request *request)
{
    return request->pids || request->tids || request->cpus || request->all_cpus || request->has_other_target;
}
