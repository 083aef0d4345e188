#include "cli/reportoptions.h"

#include <ctype.h>
#include <errno.h>
#include <getopt.h>
#include <stdlib.h>
#include <string.h>

#define NO_TOP SIZE_MAX
#define DEFAULT_TABLE_GROUPS 10
#define DEFAULT_TABLE_THREADS 5
#define DEFAULT_SLOWEST 3
#define MAX_SLOWEST 1000

const char report_usage[] =
    "Usage: hotspot-softirq report [OPTION...] [FILE]\n"
    "       hotspot-softirq report [OPTION...] --diff BEFORE AFTER\n"
    "Prints the time that softirqs, hardirqs and kernel locks took. FILE is a perf recording or ftrace\n"
    "text (default: " DEFAULT_RECORDING "; - is standard input).\n"
    "\n"
    "  -i, --input FILE       the recording\n"
    "  -o, --output FILE      write to FILE\n"
    "      --format FORMAT    table (default), json, csv, folded or lkp\n"
    "      --by KEY           name (default), thread (-t), cpu, caller, handler, address (-l) or cgroup\n"
    "  -k, --sort KEY         total (default), count, avg, max or min\n"
    "  -E, --top N            show N keys of each kind, and N threads; 0 shows all\n"
    "      --histogram        add the distribution of the lengths\n"
    "      --slowest N        list the N slowest intervals of each kind (default: 3)\n"
    "      --diff             compare two recordings\n"
    "      --sysroot DIR      where the recorded machine's binaries are\n"
    "      --kallsyms FILE    the recorded kernel's symbols\n"
    "      --tracefs DIR      the tracepoint formats, if the file has lost its own\n"
    "\n"
    "Filters; a LIST has commas:\n"
    "      --time START,END   in seconds, as the report prints them; either may be empty\n"
    "      --kind LIST        of softirq, hardirq and lock\n"
    "  -C, --cpu LIST         such as 0,2-3\n"
    "  -p, --pid LIST         processes\n"
    "      --tid LIST         threads\n"
    "  -G, --cgroup-filter LIST     paths of cgroups\n"
    "  -Y, --type-filter LIST       types of locks, such as mutex,rwsem:W\n"
    "  -L, --lock-filter LIST       addresses or symbols of locks\n"
    "  -S, --callstack-filter LIST  locks whose kernel stack has one of these strings\n";

enum {
    OPTION_BY = 256,
    OPTION_DIFF,
    OPTION_FORMAT,
    OPTION_HISTOGRAM,
    OPTION_KALLSYMS,
    OPTION_KIND,
    OPTION_LOCK_CGROUP,
    OPTION_SLOWEST,
    OPTION_SYSROOT,
    OPTION_TID,
    OPTION_TIME,
    OPTION_TRACEFS,
};

/* Many names, and the second name of an option, are those of `perf lock contention`. */
static const struct option long_options[] = {
    {"by", required_argument, NULL, OPTION_BY},
    {"callstack-filter", required_argument, NULL, 'S'},
    {"cgroup-filter", required_argument, NULL, 'G'},
    {"cpu", required_argument, NULL, 'C'},
    {"diff", no_argument, NULL, OPTION_DIFF},
    {"format", required_argument, NULL, OPTION_FORMAT},
    {"help", no_argument, NULL, 'h'},
    {"histogram", no_argument, NULL, OPTION_HISTOGRAM},
    {"input", required_argument, NULL, 'i'},
    {"kallsyms", required_argument, NULL, OPTION_KALLSYMS},
    {"kind", required_argument, NULL, OPTION_KIND},
    {"lock-addr", no_argument, NULL, 'l'},
    {"lock-cgroup", no_argument, NULL, OPTION_LOCK_CGROUP},
    {"lock-filter", required_argument, NULL, 'L'},
    {"output", required_argument, NULL, 'o'},
    {"pid", required_argument, NULL, 'p'},
    {"slowest", required_argument, NULL, OPTION_SLOWEST},
    {"sort", required_argument, NULL, 'k'},
    {"key", required_argument, NULL, 'k'},
    {"sysroot", required_argument, NULL, OPTION_SYSROOT},
    {"threads", no_argument, NULL, 't'},
    {"tid", required_argument, NULL, OPTION_TID},
    {"time", required_argument, NULL, OPTION_TIME},
    {"top", required_argument, NULL, 'E'},
    {"entries", required_argument, NULL, 'E'},
    {"tracefs", required_argument, NULL, OPTION_TRACEFS},
    {"type-filter", required_argument, NULL, 'Y'},
    {0},
};

static bool refuse(const char *value, const char *cause)
{
    complain(value, cause);
    return false;
}

/* Returns the length of the list if the word is not in it. The list ends with NULL. */
static size_t index_of(const char *word, const char *const *list)
{
    size_t index = 0;
    while (list[index] && strcmp(list[index], word) != 0)
        index++;
    return index;
}

static bool parse_grouping(const char *value, struct offcpu_query *query)
{
    static const char *const names[] = {"name", "thread", "cpu", "caller", "handler", "address", "cgroup", NULL};
    query->grouping = (enum offcpu_grouping)index_of(value, names);
    return names[query->grouping] || refuse(value, "--by takes name, thread, cpu, caller, handler, address or cgroup.");
}

static bool parse_format(const char *value, enum format *format)
{
    static const char *const names[] = {"table", "json", "csv", "folded", "lkp", NULL};
    size_t index = index_of(value, names);
    *format = (enum format)index;
    return names[index] || refuse(value, "--format takes table, json, csv, folded or lkp.");
}

static bool parse_order(const char *value, struct offcpu_query *query)
{
    static const char *const names[] = {
        "total", "count", "avg", "max", "min", "wait_total", "contended", "avg_wait", "wait_max", "wait_min", NULL,
    };
    size_t index = index_of(value, names);
    query->order = (enum offcpu_order)(index % (OFFCPU_ORDER_MIN + 1));
    return names[index] || refuse(value, "--sort takes total, count, avg, max or min.");
}

static bool parse_kinds(char *value, struct offcpu_query *query)
{
    query->kinds = 0;
    for (char *name; (name = strsep(&value, ","));) {
        enum offcpu_kind kind = 0;
        while (kind < OFFCPU_KIND_COUNT && strcmp(name, offcpu_kind_name(kind)) != 0)
            kind++;
        if (kind == OFFCPU_KIND_COUNT)
            return refuse(name, "--kind takes a list of softirq, hardirq and lock.");
        query->kinds |= 1U << kind;
    }
    return true;
}

static bool take_number(char **text, uint64_t *number)
{
    if (!isdigit((unsigned char)**text))
        return false;
    *number = strtoull(*text, text, 10);
    return *number <= INT32_MAX;
}

static bool parse_count(char *value, size_t max, size_t *count, const char *cause)
{
    uint64_t number;
    char *rest = value;
    if (!take_number(&rest, &number) || *rest || number > max)
        return refuse(value, cause);
    *count = (size_t)number;
    return true;
}

static bool parse_ranges(char *value, struct array *ranges)
{
    for (char *item; (item = strsep(&value, ","));) {
        struct offcpu_range *range = array_append(ranges, sizeof(*range));
        if (!range)
            return refuse(item, strerror(ENOMEM));
        char *rest = item;
        bool is_valid = take_number(&rest, &range->first);
        range->last = range->first;
        if (is_valid && *rest == '-') {
            rest++;
            is_valid = take_number(&rest, &range->last);
        }
        if (!is_valid || *rest || range->last < range->first)
            return refuse(item, "--cpu, --pid and --tid take numbers and ranges, such as 0,2-3.");
    }
    return true;
}

static bool parse_names(char *value, struct array *names, bool are_lock_types)
{
    for (char *item; (item = strsep(&value, ","));) {
        if (are_lock_types && !offcpu_is_lock_type(item))
            return refuse(item, "--type-filter takes semaphore, spinlock, rwlock, rwsem, rt-mutex, rwlock-rt, "
                                "pcpu-sem and mutex, with :R or :W where a type has them.");
        if (!*item)
            return refuse("\"\"", "A filter's list has an empty item.");
        const char **name = array_append(names, sizeof(*name));
        if (!name)
            return refuse(item, strerror(ENOMEM));
        *name = item;
    }
    return true;
}

/* Digit by digit, since a double cannot hold the nanoseconds of a long uptime. */
static bool take_time(char **text, uint64_t *ns)
{
    uint64_t seconds = 0;
    if (**text && **text != ',' && !take_number(text, &seconds))
        return false;
    *ns = seconds * 1000000000;
    if (**text == '.') {
        for (uint64_t unit = 100000000; isdigit((unsigned char)*++*text); unit /= 10)
            *ns += unit * (uint64_t)(**text - '0');
    }
    return true;
}

static bool parse_time_range(char *value, struct offcpu_query *query)
{
    char *rest = value;
    bool is_valid = take_time(&rest, &query->from) && *rest++ == ',';
    bool has_end = is_valid && *rest;
    is_valid = is_valid && take_time(&rest, &query->to) && !*rest && (!has_end || query->to > query->from);
    return is_valid || refuse(value, "--time takes START,END in seconds, such as 7.5,8.25. Either may be empty.");
}

static bool parse_option(struct report_options *options, int option, char *value, bool *compares)
{
    struct offcpu_query *query = &options->query;
    switch (option) {
    case 'h':
        options->wants_help = true;
        return true;
    case 'i':
        options->recordings[0] = value;
        return true;
    case 'o':
        options->output = value;
        return true;
    case OPTION_SYSROOT:
        options->survey.sysroot = value;
        return true;
    case OPTION_KALLSYMS:
        options->survey.kallsyms = value;
        return true;
    case OPTION_TRACEFS:
        options->survey.tracefs = value;
        return true;
    case OPTION_DIFF:
        *compares = true;
        return true;
    case OPTION_HISTOGRAM:
        options->shows_histograms = true;
        return true;
    case 't':
        return parse_grouping("thread", query);
    case 'l':
        return parse_grouping("address", query);
    case OPTION_LOCK_CGROUP:
        return parse_grouping("cgroup", query);
    case OPTION_BY:
        return parse_grouping(value, query);
    case OPTION_FORMAT:
        return parse_format(value, &options->format);
    case 'k':
        return parse_order(value, query);
    case 'E':
        return parse_count(value, INT32_MAX, &options->top, "--top takes a number.");
    case OPTION_SLOWEST:
        return parse_count(value, MAX_SLOWEST, &query->slowest, "--slowest takes a number up to 1000.");
    case OPTION_TIME:
        return parse_time_range(value, query);
    case OPTION_KIND:
        return parse_kinds(value, query);
    case 'C':
        return parse_ranges(value, &options->filters[FILTER_CPUS]);
    case 'p':
        return parse_ranges(value, &options->filters[FILTER_PIDS]);
    case OPTION_TID:
        return parse_ranges(value, &options->filters[FILTER_TIDS]);
    case 'G':
        return parse_names(value, &options->filters[FILTER_CGROUPS], false);
    case 'Y':
        return parse_names(value, &options->filters[FILTER_LOCK_TYPES], true);
    case 'L':
        return parse_names(value, &options->filters[FILTER_LOCKS], false);
    case 'S':
        return parse_names(value, &options->filters[FILTER_LOCK_FRAMES], false);
    default:
        return false; /* getopt has complained */
    }
}

static struct offcpu_number_filter numbers(const struct report_options *options, enum filter filter)
{
    return (struct offcpu_number_filter){options->filters[filter].items, options->filters[filter].count};
}

static struct offcpu_name_filter names(const struct report_options *options, enum filter filter)
{
    return (struct offcpu_name_filter){options->filters[filter].items, options->filters[filter].count};
}

static void complete_query(struct report_options *options)
{
    struct offcpu_query *query = &options->query;
    query->cpus = numbers(options, FILTER_CPUS);
    query->tids = numbers(options, FILTER_TIDS);
    query->pids = numbers(options, FILTER_PIDS);
    query->cgroups = names(options, FILTER_CGROUPS);
    query->lock_types = names(options, FILTER_LOCK_TYPES);
    query->locks = names(options, FILTER_LOCKS);
    query->lock_frames = names(options, FILTER_LOCK_FRAMES);

    bool is_table = options->format == FORMAT_TABLE;
    options->max_threads = options->top;
    if (options->top == NO_TOP) {
        bool has_many_keys = query->grouping != OFFCPU_BY_NAME && query->grouping != OFFCPU_BY_CPU &&
                             query->grouping != OFFCPU_BY_HANDLER;
        options->top = is_table && has_many_keys ? DEFAULT_TABLE_GROUPS : 0;
        options->max_threads = is_table ? DEFAULT_TABLE_THREADS : 0;
    }
    /* A comparison needs every line, or a hidden one would look as if it had gone. */
    query->top = options->recordings[1] || options->format == FORMAT_LKP ? 0 : options->top;
    if (options->format == FORMAT_FOLDED && query->grouping == OFFCPU_BY_NAME)
        query->grouping = OFFCPU_BY_STACK;
    if (options->format == FORMAT_LKP)
        query->grouping = OFFCPU_BY_NAME;
}

static bool choose_pair(struct report_options *options, int operand_count, char **operands)
{
    if (operand_count != 2 || options->recordings[0])
        return refuse("--diff", "It takes two recordings: BEFORE and AFTER.");
    if (strcmp(operands[0], "-") == 0 && strcmp(operands[1], "-") == 0)
        return refuse("--diff", "Only one recording can come from standard input.");
    if (options->format == FORMAT_FOLDED || options->format == FORMAT_LKP)
        return refuse("--diff", "Its formats are table, json and csv.");
    if (options->query.grouping == OFFCPU_BY_THREAD || options->query.grouping == OFFCPU_BY_ADDRESS)
        return refuse("--diff", "Thread ids and addresses differ from run to run. Compare by another key.");
    options->recordings[0] = operands[0];
    options->recordings[1] = operands[1];
    return true;
}

bool report_options_init(struct report_options *options, int argc, char **argv)
{
    *options = (struct report_options){
        .query = {.kinds = OFFCPU_ALL_KINDS, .slowest = DEFAULT_SLOWEST},
        .survey.estimates = true,
        .output = "-",
        .top = NO_TOP,
    };
    bool compares = false;
    for (int option; (option = getopt_long(argc, argv, "C:E:G:L:S:Y:hi:k:lo:p:t", long_options, NULL)) != -1;) {
        if (!parse_option(options, option, optarg, &compares))
            return false;
        if (options->wants_help)
            return true;
    }

    if (compares && !choose_pair(options, argc - optind, argv + optind))
        return false;
    if (!compares)
        options->recordings[0] = choose_recording(options->recordings[0], argc - optind, argv + optind);
    complete_query(options);
    return options->recordings[0];
}

void report_options_deinit(struct report_options *options)
{
    for (size_t i = 0; i < FILTER_COUNT; i++)
        array_deinit(&options->filters[i]);
}
