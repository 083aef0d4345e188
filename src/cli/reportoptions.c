#include "cli/reportoptions.h"

#include "base/numbers.h"
#include "model/kinds.h"
#include "model/locks.h"
#include "os/files.h"

#include <errno.h>
#include <getopt.h>
#include <string.h>
#include <unistd.h>

#define NO_TOP SIZE_MAX
#define DEFAULT_TABLE_GROUPS 10
#define DEFAULT_TABLE_THREADS 5
#define DEFAULT_SLOWEST 3
#define MAX_SLOWEST 1000
#define DEFAULT_PAGE_GROUPS 50
#define DEFAULT_PAGE_THREADS 500
/* The page and the trace have room for more. */
#define DEFAULT_TIMELINE_SLOWEST 100
#define NO_SLOWEST SIZE_MAX

const char report_usage[] =
    "Usage: hotspot-softirq report [OPTION...] [FILE]\n"
    "       hotspot-softirq report [OPTION...] --diff BEFORE AFTER\n"
    "Prints on one screen where the threads' time went, and what to change. FILE is a recording, a\n"
    "pack or ftrace text (default: " DEFAULT_RECORDING "; - is standard input).\n"
    "\n"
    "  -i, --input FILE       the recording\n"
    "  -o, --output FILE      write to FILE\n"
    "      --full             every table; --by, -k, -E, --histogram, --slowest, --kind, -Y, -L and -S\n"
    "                         imply it\n"
    "      --format FORMAT    table (default), json, csv, folded, lkp, html or trace (for Perfetto)\n"
    "      --wall             with folded: all of the wall time, running and waiting too\n"
    "      --by KEY           name (default), thread (-t), cpu, caller, handler, address (-l) or cgroup\n"
    "  -k, --sort KEY         total (default), count, avg, max or min\n"
    "  -E, --top N            show N keys of each kind, and N threads; 0 shows all\n"
    "      --histogram        add the distribution of the lengths\n"
    "      --slowest N        list the N slowest stalls of each kind (default: 3)\n"
    "      --diff             compare BEFORE and AFTER; each may be several runs, as A1,A2,A3\n"
    "      --sysroot DIR      where the recorded machine's binaries are\n"
    "      --debug DIRS       folders with debug information\n"
    "      --kallsyms FILE    the recorded kernel's symbols\n"
    "      --tracefs DIR      the tracepoint formats, if the file has lost its own\n"
    "\n"
    "Filters; a LIST has commas:\n"
    "      --time START,END   in seconds or UTC, as the report prints them, or as 10:36:52.9; either\n"
    "                         may be empty\n"
    "      --incident N       the time of that incident, by its number in the whole report\n"
    "      --kind LIST        of " KIND_NAMES "\n"
    "  -C, --cpu LIST         such as 0,2-3\n"
    "  -p, --pid LIST         processes\n"
    "      --tid LIST         threads\n"
    "  -G, --cgroup-filter LIST     paths of cgroups\n"
    "  -Y, --type-filter LIST       types of locks, such as mutex,rwsem:W\n"
    "  -L, --lock-filter LIST       addresses or symbols of locks\n"
    "  -S, --callstack-filter LIST  locks whose kernel stack has one of these strings\n";

enum {
    OPTION_BY = 256,
    OPTION_DEBUG,
    OPTION_DIFF,
    OPTION_FORMAT,
    OPTION_FULL,
    OPTION_HISTOGRAM,
    OPTION_INCIDENT,
    OPTION_KALLSYMS,
    OPTION_KIND,
    OPTION_LOCK_CGROUP,
    OPTION_SLOWEST,
    OPTION_SYSROOT,
    OPTION_TID,
    OPTION_TIME,
    OPTION_TRACEFS,
    OPTION_WALL,
};

/* Many names, and the second name of an option, are those of `perf lock contention`. */
static const struct option long_options[] = {
    {"by", required_argument, NULL, OPTION_BY},
    {"callstack-filter", required_argument, NULL, 'S'},
    {"cgroup-filter", required_argument, NULL, 'G'},
    {"cpu", required_argument, NULL, 'C'},
    {"diff", no_argument, NULL, OPTION_DIFF},
    {"format", required_argument, NULL, OPTION_FORMAT},
    {"full", no_argument, NULL, OPTION_FULL},
    {"help", no_argument, NULL, 'h'},
    {"histogram", no_argument, NULL, OPTION_HISTOGRAM},
    {"incident", required_argument, NULL, OPTION_INCIDENT},
    {"input", required_argument, NULL, 'i'},
    {"debug", required_argument, NULL, OPTION_DEBUG},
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
    {"wall", no_argument, NULL, OPTION_WALL},
    {0},
};

static bool refuse(const char *value, const char *cause)
{
    print_error(value, cause);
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
    static const char *const names[] = {"table", "json", "csv", "folded", "lkp", "html", "trace", NULL};
    size_t index = index_of(value, names);
    *format = (enum format)index;
    return names[index] || refuse(value, "--format takes table, json, csv, folded, lkp, html or trace.");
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

static bool parse_count(const char *value, size_t max, size_t *count, const char *cause)
{
    uint64_t number = 0;
    bool is_valid = parse_number(value, max, &number);
    *count = (size_t)number;
    return is_valid || refuse(value, cause);
}

static bool parse_ids(const char *value, struct array *ranges)
{
    int error = -parse_ranges(value, INT32_MAX, ranges);
    return !error || refuse(value, error == EINVAL ? "--cpu, --pid and --tid take numbers and ranges, such as 0,2-3."
                                                   : strerror(error));
}

static bool parse_names(char *value, struct array *names, bool are_lock_types)
{
    for (char *item; (item = strsep(&value, ","));) {
        if (are_lock_types && !offcpu_is_lock_type(item))
            return refuse(item, LOCK_TYPE_HELP);
        if (!*item)
            return refuse("\"\"", "A filter's list has an empty item.");
        const char **name = array_append(names, sizeof(*name));
        if (!name)
            return refuse(item, strerror(ENOMEM));
        *name = item;
    }
    return true;
}

static bool is_among(int option, const int *list)
{
    while (*list && *list != option)
        list++;
    return *list;
}

/* These shape, sort or filter a table that the one screen lacks. */
static bool asks_for_tables(int option)
{
    return is_among(option, (const int[]){OPTION_FULL, OPTION_BY, 't', 'l', OPTION_LOCK_CGROUP, 'k', 'E',
                                          OPTION_HISTOGRAM, OPTION_SLOWEST, OPTION_KIND, 'Y', 'L', 'S', 0});
}

/* For the report's head. It comes before parse_option(), which splits the value. */
static bool note_filter(struct report_options *options, int option, const char *value)
{
    if (!is_among(option, (const int[]){OPTION_TIME, OPTION_INCIDENT, OPTION_KIND, 'C', 'p', OPTION_TID, 'G', 'Y', 'L',
                                        'S', 0}))
        return true;
    const struct option *known = long_options;
    while (known->val != option)
        known++;
    texts_add_printable(&options->texts, "--");
    texts_add_printable(&options->texts, known->name);
    texts_add_printable(&options->texts, " ");
    texts_add(&options->texts, value, strlen(value));
    const char *text = texts_take(&options->texts);
    const char **slot = text ? array_append(&options->narrowing.options, sizeof(*slot)) : NULL;
    if (slot)
        *slot = text;
    return slot || refuse(value, strerror(ENOMEM));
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
        options->pass.sysroot = value;
        return true;
    case OPTION_DEBUG:
        options->pass.debug_path = value;
        return true;
    case OPTION_KALLSYMS:
        options->pass.kallsyms = value;
        return true;
    case OPTION_TRACEFS:
        options->pass.tracefs = value;
        return true;
    case OPTION_DIFF:
        *compares = true;
        return true;
    case OPTION_FULL:
        return true;
    case OPTION_WALL:
        options->wants_wall = true;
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
    case OPTION_INCIDENT:
        return parse_count(value, INT32_MAX, &options->narrowing.incident, "--incident takes a number from 1.") &&
               (options->narrowing.incident || refuse(value, "--incident takes a number from 1."));
    case OPTION_TIME:
        options->has_time = true;
        return time_range_parse(&options->narrowing.time, value);
    case OPTION_KIND:
        return parse_kinds(value, &query->kinds) || refuse(value, "--kind takes a list of " KIND_NAMES ".");
    case 'C':
        return parse_ids(value, &options->filters[FILTER_CPUS]);
    case 'p':
        return parse_ids(value, &options->filters[FILTER_PIDS]);
    case OPTION_TID:
        return parse_ids(value, &options->filters[FILTER_TIDS]);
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
        if (options->format == FORMAT_HTML) {
            options->top = has_many_keys ? DEFAULT_PAGE_GROUPS : 0;
            options->max_threads = DEFAULT_PAGE_THREADS;
        }
    }
    /* A comparison needs every line, or a hidden one would look as if it had gone. */
    query->top = options->recordings[1] || options->format == FORMAT_LKP ? 0 : options->top;
    if (options->format == FORMAT_FOLDED && query->grouping == OFFCPU_BY_NAME)
        query->grouping = OFFCPU_BY_STACK;
    if (options->format == FORMAT_LKP)
        query->grouping = OFFCPU_BY_NAME;
}

static bool has_timeline(const struct report_options *options)
{
    return options->format == FORMAT_HTML || options->format == FORMAT_TRACE;
}

static bool lists_details(const struct report_options *options)
{
    return has_timeline(options) ||
           (!options->before_count && (options->format == FORMAT_TABLE || options->format == FORMAT_JSON));
}

static void choose_waits(struct report_options *options)
{
    if (options->query.slowest == NO_SLOWEST)
        options->query.slowest = has_timeline(options) ? DEFAULT_TIMELINE_SLOWEST : DEFAULT_SLOWEST;
    if (options->format == FORMAT_TABLE || options->format == FORMAT_JSON || options->wants_wall ||
        has_timeline(options))
        options->waits = (struct offcpu_wait_query){sizeof(options->waits), lists_details(options),
                                                    options->wants_wall || options->format == FORMAT_HTML};
}

static bool choose_wall(struct report_options *options)
{
    const struct offcpu_query *query = &options->query;
    if (options->format != FORMAT_FOLDED)
        return refuse("--wall", "It needs --format folded.");
    options->format = FORMAT_WALL;
    bool has_other_filters = options->filters[FILTER_CPUS].count || query->kinds != ALL_KINDS;
    for (size_t i = FILTER_CGROUPS; i < FILTER_COUNT; i++)
        has_other_filters |= options->filters[i].count != 0;
    return (!has_other_filters && query->grouping == OFFCPU_BY_NAME && options->top == NO_TOP) ||
           refuse("--wall", "It shows all of a thread's time, so only --time, --pid and --tid can narrow it.");
}

static void explain_unused_options(const struct report_options *options)
{
    bool shows_details = lists_details(options);
    if (!shows_details && options->shows_histograms)
        print_error("--histogram",
                    "It has no effect here. Only the table and the JSON of one recording have histograms.");
    if (!shows_details && options->query.slowest != DEFAULT_SLOWEST && options->query.slowest)
        print_error("--slowest", "It has no effect here. Only the table and the JSON of one recording have that list.");
}

/* A file's own name may have commas. */
static bool add_runs(struct report_options *options, char *list)
{
    const char *separators = access(list, F_OK) == 0 ? "" : ",";
    size_t count = 0;
    for (char *path; (path = strsep(&list, separators)); count++) {
        if (!*path)
            return refuse("--diff", "A list of recordings has an empty item.");
        if (count == MAX_RUNS)
            return refuse("--diff", "It takes 32 recordings a side at most.");
        options->recordings[options->recording_count++] = path;
    }
    return true;
}

static bool check_runs(const struct report_options *options)
{
    for (size_t i = 0; i < options->recording_count; i++) {
        const char *path = options->recordings[i];
        for (size_t earlier = 0; earlier < i; earlier++) {
            if (strcmp(path, "-") == 0 && strcmp(options->recordings[earlier], "-") == 0)
                return refuse("--diff", "Only one recording can come from standard input.");
            if ((earlier < options->before_count) == (i < options->before_count) &&
                paths_lead_to_one_file(path, options->recordings[earlier]))
                return refuse(path, "It stands twice on one side, which would hide the spread of the runs.");
        }
    }
    return true;
}

static bool choose_pair(struct report_options *options, int operand_count, char **operands)
{
    if (operand_count != 2 || options->recordings[0])
        return refuse("--diff", "It takes BEFORE and AFTER: two recordings, or two lists with commas.");
    if (options->format == FORMAT_FOLDED || options->format == FORMAT_LKP || options->format == FORMAT_TRACE)
        return refuse("--diff", "Its formats are table, json, csv and html.");
    if (options->query.grouping == OFFCPU_BY_THREAD || options->query.grouping == OFFCPU_BY_ADDRESS)
        return refuse("--diff", "Thread ids and addresses differ from run to run. Compare by another key.");
    if (!add_runs(options, operands[0]))
        return false;
    options->before_count = options->recording_count;
    return add_runs(options, operands[1]) && check_runs(options);
}

bool report_options_init(struct report_options *options, int argc, char **argv)
{
    *options = (struct report_options){
        .query = {.kinds = ALL_KINDS, .slowest = NO_SLOWEST},
        .pass.estimates = true,
        .output = "-",
        .top = NO_TOP,
    };
    bool compares = false;
    for (int option; (option = getopt_long(argc, argv, "C:E:G:L:S:Y:hi:k:lo:p:t", long_options, NULL)) != -1;) {
        if (!note_filter(options, option, optarg) || !parse_option(options, option, optarg, &compares))
            return false;
        options->is_full |= asks_for_tables(option);
        if (options->wants_help)
            return true;
    }

    if (options->narrowing.incident && (compares || options->has_time))
        return refuse("--incident", "It sets the time itself, and so goes with neither --time nor --diff.");
    if (compares && !choose_pair(options, argc - optind, argv + optind))
        return false;
    if (!compares)
        options->recordings[options->recording_count++] =
            choose_recording(options->recordings[0], argc - optind, argv + optind);
    if (options->wants_wall && !choose_wall(options))
        return false;
    complete_query(options);
    choose_waits(options);
    explain_unused_options(options);
    return options->recordings[0];
}

void report_options_deinit(struct report_options *options)
{
    for (size_t i = 0; i < FILTER_COUNT; i++)
        array_deinit(&options->filters[i]);
    array_deinit(&options->narrowing.options);
    texts_deinit(&options->texts);
}
