#include "record/request.h"

#include "base/numbers.h"
#include "base/saturate.h"
#include "os/cpus.h"
#include "os/input.h"
#include "os/output.h"

#include <getopt.h>
#include <stdlib.h>
#include <string.h>

#define MAX_NUMBER 1000000000
#define MAX_SLOW_NS 10000000000
#define DEFAULT_LAST_NS 10000000000
#define MIN_LAST_NS 100000000
#define MAX_LAST_NS 3600000000000
#define BARE_WORD 1

enum {
    OPTION_MAX_RATE = FIRST_OWN_OPTION,
    OPTION_PERIOD,
    OPTION_EXACT,
    OPTION_HARDIRQ,
    OPTION_DRY_RUN,
    OPTION_PERF,
    OPTION_CALL_GRAPH,
    OPTION_PER_THREAD,
    OPTION_NO_PERIOD,
    OPTION_ALL_USER,
    OPTION_OVERWRITE,
    OPTION_CONTROL,
    OPTION_BACKEND,
    OPTION_KEEP_DUMPS,
    OPTION_LAST,
    OPTION_WHEN,
    OPTION_KEEP,
};

/* perf's short options are all here, so that a cluster such as -gm64M is taken apart as perf would. */
static const char short_options[] = "-:ho:" COMMON_SHORT_OPTIONS "u:c:D:Pne:j:k:m:r:I::S::z::bBdgiNqRsTvW";
static const struct option long_options[] = {
    {"help", no_argument, NULL, 'h'},
    {"output", required_argument, NULL, 'o'},
    {"uid", required_argument, NULL, 'u'},
    {"event", required_argument, NULL, 'e'},
    {"mmap-pages", required_argument, NULL, 'm'},
    {"clockid", required_argument, NULL, 'k'},
    {"count", required_argument, NULL, 'c'},
    {"delay", required_argument, NULL, 'D'},
    {"no-buildid", no_argument, NULL, 'B'},
    {"no-buildid-cache", no_argument, NULL, 'N'},
    {"no-samples", no_argument, NULL, 'n'},
    {"backend", required_argument, NULL, OPTION_BACKEND},
    {"keep-stack-dumps", no_argument, NULL, OPTION_KEEP_DUMPS},
    {"last", required_argument, NULL, OPTION_LAST},
    {"when", required_argument, NULL, OPTION_WHEN},
    {"keep", required_argument, NULL, OPTION_KEEP},
    {"max-rate", required_argument, NULL, OPTION_MAX_RATE},
    {"period", required_argument, NULL, OPTION_PERIOD},
    {"exact", no_argument, NULL, OPTION_EXACT},
    {"hardirq", no_argument, NULL, OPTION_HARDIRQ},
    {"dry-run", no_argument, NULL, OPTION_DRY_RUN},
    {"perf", required_argument, NULL, OPTION_PERF},
    {"call-graph", required_argument, NULL, OPTION_CALL_GRAPH},
    {"per-thread", no_argument, NULL, OPTION_PER_THREAD},
    {"no-period", no_argument, NULL, OPTION_NO_PERIOD},
    {"all-user", no_argument, NULL, OPTION_ALL_USER},
    {"overwrite", no_argument, NULL, OPTION_OVERWRITE},
    {"control", required_argument, NULL, OPTION_CONTROL},
    COMMON_LONG_OPTIONS,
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
    request->has_other_target |= option == 'u';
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

static bool take_backend(struct request *request, const char *name)
{
    static const char *const names[] = {[BACKEND_AUTO] = "auto", [BACKEND_BPF] = "bpf", [BACKEND_PERF] = "perf"};
    for (request->backend = BACKEND_AUTO; request->backend <= BACKEND_PERF; request->backend++) {
        if (strcmp(name, names[request->backend]) == 0)
            return true;
    }
    return print_failure(name, "--backend takes auto, bpf or perf.");
}

bool request_take_common_option(struct request *request, int option, const char *value)
{
    switch (option) {
    case OPTION_SLOW:
        return (parse_duration(value, MAX_SLOW_NS, &request->slow_ns) && request->slow_ns) ||
               print_failure(value, "--slow takes a time of at most 10s with its unit: ns, us, ms or s.");
    case OPTION_SLOW_REQUEST:
        return (parse_duration(value, MAX_SLOW_NS, &request->slow_request_ns) && request->slow_request_ns) ||
               print_failure(value, "--slow-request takes a time of at most 10s with its unit: ns, us, ms or s.");
    case OPTION_NO_REQUESTS:
        return request->omits_requests = true;
    case 'G':
        return (request->cgroup = value);
    case 'p':
        return (request->pids = value);
    case 't':
        return (request->tids = value);
    case 'C':
        return (request->cpus = value);
    case 'a':
        return request->all_cpus = true;
    case 'F':
        request->thins_clock = false;
        return parse_positive(value, "-F takes the clock's samples a second.", &request->frequency);
    case OPTION_LOCKS:
        return request->locks.is_wanted = true;
    default:
        return lock_request_take(&request->locks, option, value);
    }
}

static bool is_common_option(int option)
{
    return (option >= OPTION_SLOW && option < FIRST_OWN_OPTION) ||
           (option < OPTION_SLOW && option != ':' && strchr(COMMON_SHORT_OPTIONS, option));
}

static bool take_option(struct request *request, int option)
{
    if (is_common_option(option))
        return request_take_common_option(request, option, optarg);
    switch (option) {
    case OPTION_BACKEND:
        return take_backend(request, optarg);
    case OPTION_KEEP_DUMPS:
        return request->keeps_dumps = true;
    case OPTION_LAST:
        return (parse_duration(optarg, MAX_LAST_NS, &request->last_ns) && request->last_ns >= MIN_LAST_NS) ||
               print_failure(optarg, "--last takes a time from 100ms to 60min with its unit: ms, s or min.");
    case OPTION_WHEN:
        return (parse_duration(optarg, MAX_LAST_NS / 2, &request->when_ns) && request->when_ns) ||
               print_failure(optarg, "--when takes a time of at most 30min with its unit: us, ms, s or min.");
    case OPTION_KEEP:
        return (parse_number(optarg, MAX_KEPT_FILES, &request->kept_files) && request->kept_files) ||
               print_failure(optarg, "--keep takes a number of files from 1 to %d.", MAX_KEPT_FILES);
    case 'h':
        return request->wants_help = true;
    case 'o':
        return (request->output = optarg);
    case OPTION_MAX_RATE:
        return parse_positive(optarg, "--max-rate takes a number of events a second.", &request->max_rate);
    case OPTION_PERIOD:
        return parse_positive(optarg, "--period takes a number, best a prime such as 101.", &request->period);
    case OPTION_EXACT:
        return request->exact = true;
    case OPTION_HARDIRQ:
        return request->hardirqs = true;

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

/* The options that decide the back end, as they were typed. */
struct needs {
    const char *perf;
    const char *bpf;
    const char *call_graph;
    const char *flight;
};

static void note_needs(struct needs *needs, int option, const char *word)
{
    if (option == OPTION_SLOW || option == OPTION_SLOW_REQUEST || option == 'Y' || option == 'L' || option == 'J')
        needs->bpf = word;
    if (option == OPTION_LAST || option == OPTION_WHEN || option == OPTION_KEEP) {
        needs->flight = needs->bpf = word;
        return;
    }
    if (is_common_option(option) || option == 'h' || option == 'o' || option == 'N' || option == OPTION_HARDIRQ ||
        option == OPTION_BACKEND || option == OPTION_KEEP_DUMPS)
        return;
    if (option == OPTION_CALL_GRAPH)
        needs->call_graph = optarg;
    else if (!needs->perf)
        needs->perf = word;
}

static bool take_stack_size(struct request *request, const char *call_graph)
{
    uint64_t size = MAX_STACK_SIZE;
    if (strcmp(call_graph, "dwarf") != 0 &&
        (strncmp(call_graph, "dwarf,", strlen("dwarf,")) != 0 ||
         !parse_number(call_graph + strlen("dwarf,"), MAX_STACK_SIZE, &size) || !size))
        return print_failure(call_graph, "With BPF, --call-graph takes dwarf or dwarf,SIZE, with at most %d bytes.",
                             MAX_STACK_SIZE);
    request->stack_size = (size + sizeof(uint64_t) - 1) / sizeof(uint64_t) * sizeof(uint64_t);
    return true;
}

static bool choose_backend(struct request *request, const struct needs *needs)
{
    bool is_stream = output_is_stdout_or_stream(request->output);
    if (request->backend == BACKEND_AUTO && needs->bpf &&
        (needs->perf || needs->call_graph || is_stream || needs->flight || request->locks.delay_ns ||
         lock_request_filters(&request->locks)))
        request->backend = BACKEND_BPF;
    if (request->backend == BACKEND_BPF && needs->perf)
        return print_failure(needs->perf, "Only perf can serve this option. Leave out either it, or %s.",
                             needs->bpf ? needs->bpf : "--backend bpf");
    if (request->backend == BACKEND_PERF && needs->flight)
        return print_failure(needs->flight, "Only BPF can serve this option. Leave out --backend perf.");
    if (needs->flight && is_stream)
        return print_failure(request->output,
                             "--last and --when save files, and cannot write into a pipe or a device.");
    if (request->backend == BACKEND_BPF && is_stream)
        return print_failure(request->output, "Only perf can write into a pipe or a device. Name a file.");
    if (request->backend == BACKEND_PERF && request->slow_ns)
        return print_failure("--slow", "Only BPF can serve this option. With perf, --exact records every softirq.");
    if (request->backend == BACKEND_PERF && request->slow_request_ns)
        return print_failure("--slow-request", "Only BPF can serve this option. perf records no requests.");
    if (request->backend == BACKEND_PERF && needs->bpf)
        return print_failure(needs->bpf,
                             "Only BPF can serve this option. `report` filters any recording by -Y and -L.");
    if (request->backend == BACKEND_AUTO && (needs->perf || needs->call_graph || is_stream))
        request->backend = BACKEND_PERF;
    request->slow_request_ns = request->slow_request_ns ? request->slow_request_ns : DEFAULT_SLOW_REQUEST_NS;
    request->slow_ns = request->slow_ns ? request->slow_ns : DEFAULT_SLOW_NS;
    return request->backend != BACKEND_BPF || !needs->call_graph || take_stack_size(request, needs->call_graph);
}

static bool complete_flight_options(struct request *request)
{
    if (request->kept_files && !request->last_ns && !request->when_ns)
        return print_failure("--keep", "It counts the files that --last or --when saves. Give one of those too.");
    if (request->last_ns && request->last_ns <= request->when_ns)
        return print_failure("--last", "It must be longer than --when, so that a file can hold the slow request.");
    if (request->when_ns) {
        request->last_ns = request->last_ns ? request->last_ns : at_least(DEFAULT_LAST_NS, 2 * request->when_ns);
        request->slow_request_ns = at_most(request->slow_request_ns, request->when_ns);
    }
    request->kept_files = request->kept_files ? request->kept_files : DEFAULT_KEPT_FILES;
    return true;
}

static bool take_options(struct request *request, int argc, char **argv, struct needs *needs)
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
        note_needs(needs, option, optarg == word && optind > 2 ? argv[optind - 2] : word);
        if (option == BARE_WORD || is_perfs) {
            arguments_add(&request->perf_options, "%s", word);
        } else if (option == ':' || option == '?') {
            print_error(option == '?' && optopt < OPTION_SLOW ? (char[]){'-', (char)optopt, '\0'} : word,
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

unsigned long allowed_frequency(unsigned long wanted)
{
    unsigned long limit = max_sample_rate();
    return limit && limit < wanted ? limit : wanted;
}

bool request_parse(struct request *request, int argc, char **argv)
{
    *request = (struct request){.perf = "perf",
                                .output = DEFAULT_RECORDING,
                                .max_rate = DEFAULT_MAX_RATE,
                                .frequency = allowed_frequency(DEFAULT_FREQUENCY),
                                .thins_clock = true,
                                .stack_size = MAX_STACK_SIZE,
                                .command_line = argv};
    struct needs needs = {0};
    if (!take_options(request, argc, argv, &needs) || !choose_backend(request, &needs) ||
        !complete_flight_options(request))
        return false;

    if (request->keeps_dumps && request->stack_size > MAX_KEPT_STACK_SIZE)
        request->stack_size = MAX_KEPT_STACK_SIZE;
    if (!request->command && !request_has_target(request) && !request->wants_help)
        return print_failure("record", "Give a command, -p PID, -G CGROUP, -a or -C CPUS. See --help.");
    return request_check_targets(request, "record");
}

bool request_check_targets(const struct request *request, const char *command_name)
{
    if (!!request->pids + !!request->tids + (request->cpus || request->all_cpus) > 1)
        return print_failure(command_name, "Give only one of -p, -t, and -a or -C.");
    return !request->cgroup || !(request->pids || request->tids) ||
           print_failure(command_name, "Give either -G, or -p or -t.");
}

void request_deinit(struct request *request)
{
    arguments_deinit(&request->perf_options);
    lock_request_deinit(&request->locks);
}

bool request_has_target(const struct request *request)
{
    return request->pids || request->tids || request->cpus || request->all_cpus || request->cgroup ||
           request->has_other_target;
}
