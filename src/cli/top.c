/* The command line of `top`. */
#include "top/top.h"

#include "base/cursor.h"
#include "base/numbers.h"
#include "cli/command.h"
#include "model/slowrequest.h"
#include "output/live.h"

#include <getopt.h>
#include <stdlib.h>
#include <string.h>

#define NS_PER_S 1000000000U
#define SHORTEST_INTERVAL_NS 100000000
#define MAX_INTERVAL_S 3600
#define DEFAULT_LIVE_FREQUENCY 499
#define DEFAULT_TABLE_THREADS 10
#define DEFAULT_JSON_THREADS 100
#define NO_TOP SIZE_MAX

/* clang-format off */
static const char usage[] =
    "Usage: hotspot-softirq top [OPTION...] [-- COMMAND...]\n"
    "Shows where the busiest threads' time goes, until COMMAND ends, q or Ctrl-C. It needs BPF.\n"
    "\n"
    "  -p, --pid PIDS          these processes and all their children, not COMMAND\n"
    "  -t, --tid TIDS          these threads, and those that they start\n"
    "  -G, --cgroup NAME       this cgroup and those below it\n"
    "  -a, --all-cpus          the whole machine (default without COMMAND)\n"
    "  -d, --delay SECONDS     the length of an interval, from 0.1 (default: 1)\n"
    "  -n, --iterations COUNT  stop after that many\n"
    "      --format FORMAT     table (default), or json: a line for each interval\n"
    "      --by KEY            thread (default), process or cgroup\n"
    "  -k, --sort KEY          active (default), running, softirq, hardirq, spin, lock, queue, io, mutex,\n"
"                          blocked or sleep\n"
    "  -E, --top N             print N threads; 0 prints all (default: 10, or 100 in JSON)\n"
    "      --slow TIME         list intervals from this length (default: 100us)\n"
    "      --slow-request TIME  no shorter request is part of an incident (default: 10ms)\n"
    "      --no-requests       leave out the hooks for TCP requests\n"
    "  -F, --freq N            clock samples a second (default: 499)\n"
    "      --locks             show kernel lock waits too\n"
    "\n"
    "These options imply --locks:\n"
    LOCK_USAGE;
/* clang-format on */

enum {
    OPTION_FORMAT = FIRST_OWN_OPTION,
    OPTION_BY,
};

static const struct option long_options[] = {
    {"help", no_argument, NULL, 'h'},
    {"delay", required_argument, NULL, 'd'},
    {"iterations", required_argument, NULL, 'n'},
    {"format", required_argument, NULL, OPTION_FORMAT},
    {"by", required_argument, NULL, OPTION_BY},
    {"sort", required_argument, NULL, 'k'},
    {"top", required_argument, NULL, 'E'},
    COMMON_LONG_OPTIONS,
    {0},
};

/* Returns `count` if the word is none of the names, of which some may be NULL. */
static size_t find_word(const char *word, const char *const *names, size_t count)
{
    size_t index = 0;
    while (index < count && (!names[index] || strcmp(names[index], word) != 0))
        index++;
    return index;
}

static bool take_interval(struct top_options *options, const char *value)
{
    struct text rest = text_of(value);
    uint64_t seconds = 0;
    bool is_valid = *value == '.' || text_take_number(&rest, 10, MAX_INTERVAL_S, &seconds);
    options->interval_ns = seconds * NS_PER_S + (text_skip(&rest, ".") ? text_take_fraction(&rest, NS_PER_S) : 0);
    return (is_valid && !text_length(rest) && options->interval_ns >= SHORTEST_INTERVAL_NS) ||
           print_failure(value, "-d takes seconds, from 0.1 to %d.", MAX_INTERVAL_S);
}

static bool take_option(struct top_options *options, int option, const char *value)
{
    static const char *const groupings[GROUPING_COUNT] = {"thread", "process", "cgroup"};
    uint64_t number = 0;
    switch (option) {
    case 'h':
        return options->request.wants_help = true;
    case 'd':
        return take_interval(options, value);
    case 'n':
        return (parse_number(value, INT32_MAX, &options->interval_count) && options->interval_count) ||
               print_failure(value, "-n takes a number of intervals.");
    case OPTION_FORMAT:
        options->prints_json = strcmp(value, "json") == 0;
        return options->prints_json || strcmp(value, "table") == 0 ||
               print_failure(value, "--format takes table or json.");
    case OPTION_BY:
        options->grouping = (enum thread_grouping)find_word(value, groupings, GROUPING_COUNT);
        return options->grouping < GROUPING_COUNT || print_failure(value, "--by takes thread, process or cgroup.");
    case 'k':
        return live_order_named(value, &options->order) ||
               print_failure(
                   value,
                   "--sort takes active, running, softirq, hardirq, spin, lock, queue, io, mutex, blocked or sleep.");
    case 'E':
        if (!parse_number(value, INT32_MAX, &number))
            return print_failure(value, "--top takes a number.");
        options->max_threads = number;
        return true;
    case '?':
        return false; /* getopt has complained */
    default:
        return request_take_common_option(&options->request, option, value);
    }
}

static bool parse(struct top_options *options, int argc, char **argv)
{
    struct request *request = &options->request;
    for (int option; (option = getopt_long(argc, argv, "+hd:n:k:E:" COMMON_SHORT_OPTIONS, long_options, NULL)) != -1;) {
        if (!take_option(options, option, optarg))
            return false;
    }
    request->command = optind < argc ? argv + optind : NULL;
    request->all_cpus |= !request->command && !request_has_target(request);
    if (options->max_threads == NO_TOP)
        options->max_threads = options->prints_json ? DEFAULT_JSON_THREADS : DEFAULT_TABLE_THREADS;
    return request_check_targets(request, "top");
}

int top_command(int argc, char **argv)
{
    struct top_options options = {.request = {.frequency = allowed_frequency(DEFAULT_LIVE_FREQUENCY),
                                              .stack_size = MAX_STACK_SIZE,
                                              .slow_ns = DEFAULT_SLOW_NS,
                                              .slow_request_ns = SHORTEST_INCIDENT_NS},
                                  .interval_ns = NS_PER_S,
                                  .order = BY_ACTIVE_TIME,
                                  .max_threads = NO_TOP};
    int status = parse(&options, argc, argv) ? EXIT_SUCCESS : EXIT_USAGE;
    if (status == EXIT_SUCCESS && options.request.wants_help)
        fputs(usage, stdout);
    else if (status == EXIT_SUCCESS)
        status = top_run(&options);
    request_deinit(&options.request);
    return status;
}
