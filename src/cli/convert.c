#include "base/numbers.h"
#include "cli/command.h"
#include "cli/convertbatch.h"
#include "cli/convertoutputs.h"
#include "model/kinds.h"
#include "optionhelp.h"
#include "os/spawn.h"

#include <err.h>
#include <fnmatch.h>
#include <getopt.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define NEWEST_HOTSPOT "1.6"
/* As hotspot asks of its parser. */
#define MAX_FRAMES "1024"

static const char usage[] =
    "Usage: hotspot-softirq convert [OPTION...] [FILE...]\n"
    "Writes FILE.perfparser for each FILE (default: " DEFAULT_RECORDING "). hotspot 1.4 and later open these without\n"
    "our parser, and without the recorded machine's binaries.\n"
    "\n"
    "  -o, --output PATH          a folder to write to, or the name for a single file\n"
    "  -j, --jobs N               convert N files at a time (default: one for each CPU)\n"
    "      --hotspot-version X.Y  the hotspot that is to open them (default: " NEWEST_HOTSPOT ")\n"
    "      --sysroot DIR          where the recorded machine's binaries are\n"
    "      --kallsyms FILE        a copy of its /proc/kallsyms\n"
    "      --tracefs DIR          a copy of its tracefs, for a file from a killed perf\n"
    "      --app DIR              where the program's binaries are\n"
    "      --extra DIRS           more folders with libraries\n"
    "      --debug DIRS           folders with debug information\n"
    "      --charge LIST          " CHARGE_HELP(KIND_NAMES) "\n"
                                                            "      --fold TIME            " FOLD_HELP "\n"
                                                            "      --estimate             " ESTIMATE_HELP "\n";

struct request {
    const char *output;
    const char *kallsyms;
    const char *debug_path;
    uint64_t parallel;
    struct arguments parser_options;
    bool wants_help;
};

/* Returns NULL, or what the option expects. */
static const char *take_option(struct request *request, int option, const char *name)
{
    switch (option) {
    case 'h':
        request->wants_help = true;
        return NULL;
    case 'o':
        request->output = optarg;
        return NULL;
    case 'd':
        request->debug_path = optarg;
        return NULL;
    case 'j':
        return parse_number(optarg, UINT64_MAX, &request->parallel) && request->parallel ? NULL
                                                                                         : "-j takes a number above 0.";
    case 'e':
        arguments_add(&request->parser_options, "--%s", name);
        return NULL;
    default:
        arguments_add(&request->parser_options, "--%s=%s", name, optarg);
    }

    if (option == 'k')
        request->kallsyms = optarg;
    if (option == 'v' && (fnmatch("+([0-9]).+([0-9])*", optarg, FNM_EXTMATCH) || strverscmp(optarg, "1.4") < 0))
        return "--hotspot-version takes 1.4 or later. hotspot 1.3 cannot open a converted file.";
    if (option == 'c' || option == 'f')
        return (option == 'c' ? offcpu_parse_charge : offcpu_parse_fold)(optarg, &(struct offcpu_charge_options){0});
    return NULL;
}

static bool take_options(struct request *request, int argc, char **argv)
{
    static const struct option options[] = {
        {"output", required_argument, NULL, 'o'},
        {"jobs", required_argument, NULL, 'j'},
        {"hotspot-version", required_argument, NULL, 'v'},
        {"sysroot", required_argument, NULL, 'p'},
        {"kallsyms", required_argument, NULL, 'k'},
        {"tracefs", required_argument, NULL, 'p'},
        {"app", required_argument, NULL, 'p'},
        {"extra", required_argument, NULL, 'p'},
        {"debug", required_argument, NULL, 'd'},
        {"charge", required_argument, NULL, 'c'},
        {"fold", required_argument, NULL, 'f'},
        {"estimate", no_argument, NULL, 'e'},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    for (int option, index = 0; (option = getopt_long(argc, argv, "o:j:h", options, &index)) != -1;) {
        if (option == '?')
            return false;
        const char *expectation = take_option(request, option, options[index].name);
        if (expectation) {
            print_error(optarg, expectation);
            return false;
        }
    }
    return true;
}

static int convert(const struct request *request, char *const *inputs, size_t count)
{
    char parser[PATH_MAX];
    if (!find_parser(parser))
        return EXIT_FAILURE;
    struct arguments command = {0};
    arguments_add_all(&command,
                      (char *[]){parser, "--max-frames=" MAX_FRAMES, "--hotspot-version=" NEWEST_HOTSPOT, NULL});
    arguments_add_all(&command, arguments_vector(&request->parser_options));

    struct arguments outputs = {0};
    struct job *jobs = calloc(count, sizeof(*jobs));
    if (!jobs)
        errx(EXIT_FAILURE, "Out of memory.");

    int status = EXIT_USAGE;
    if (name_outputs(inputs, count, request->kallsyms, request->output, &outputs)) {
        for (size_t i = 0; i < count; i++)
            jobs[i] = (struct job){
                .input = inputs[i], .output = arguments_vector(&outputs)[i], .debug_path = request->debug_path};
        size_t parallel = request->parallel < MAX_PARALLEL ? (size_t)request->parallel : MAX_PARALLEL;
        status = run_batch(jobs, count, parallel, &command);
    }
    arguments_deinit(&outputs);
    arguments_deinit(&command);
    free(jobs);
    return status;
}

int convert_command(int argc, char **argv)
{
    struct request request = {.parallel = (uint64_t)sysconf(_SC_NPROCESSORS_ONLN)};
    int status = take_options(&request, argc, argv) ? EXIT_SUCCESS : EXIT_USAGE;
    if (status == EXIT_SUCCESS && request.wants_help)
        fputs(usage, stdout);
    else if (status == EXIT_SUCCESS && optind < argc)
        status = convert(&request, argv + optind, (size_t)(argc - optind));
    else if (status == EXIT_SUCCESS)
        status = convert(&request, (char *[]){DEFAULT_RECORDING}, 1);
    arguments_deinit(&request.parser_options);
    return status;
}
