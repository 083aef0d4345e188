#include "cli/command.h"
#include "report/formats.h"

#include <errno.h>
#include <getopt.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static const char usage[] = "Usage: hotspot-softirq report [OPTION...] [FILE]\n"
                            "Prints the interrupt time in FILE (default: " DEFAULT_RECORDING "; - is standard input).\n"
                            "\n"
                            "  -i, --input FILE     the recording\n"
                            "  -o, --output FILE    write to FILE\n"
                            "      --by name        one row for each interrupt's name (default)\n"
                            "      --format FORMAT  table (default) or json\n"
                            "      --tracefs DIR    the tracepoint formats, if the file has lost its own\n"
                            "      --sysroot DIR, --kallsyms FILE\n"
                            "                       accepted as for open; rows by name need no symbols\n";

typedef bool printer(FILE *out, const struct offcpu_survey *survey);

static printer *printer_named(const char *format)
{
    if (strcmp(format, "table") == 0)
        return print_table;
    if (strcmp(format, "json") == 0)
        return print_json;
    complain(format, "--format takes table or json.");
    return NULL;
}

static bool is_same_file(const char *first_path, const char *second_path)
{
    struct stat first;
    struct stat second;
    return stat(first_path, &first) == 0 && stat(second_path, &second) == 0 && S_ISREG(first.st_mode) &&
           first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

static int write_report(const struct offcpu_survey *survey, printer *print, const char *output)
{
    FILE *out = strcmp(output, "-") == 0 ? stdout : fopen(output, "we");
    if (out) {
        bool printed = print(out, survey) && !ferror(out);
        if (fclose(out) == 0 && printed)
            return EXIT_SUCCESS;
    }
    complain(out == stdout ? "standard output" : output, strerror(errno));
    return EXIT_FAILURE;
}

static int report(const char *recording, const struct survey_options *options, printer *print, const char *output)
{
    if (is_same_file(strcmp(recording, "-") == 0 ? "/dev/stdin" : recording, output)) {
        complain(output, "The report would overwrite the recording.");
        return EXIT_USAGE;
    }
    struct offcpu_survey *survey = survey_recording(recording, options);
    int status = survey ? write_report(survey, print, output) : EXIT_FAILURE;
    offcpu_survey_free(survey);
    return status;
}

int report_command(int argc, char **argv)
{
    static const struct option options[] = {
        {"input", required_argument, NULL, 'i'},
        {"output", required_argument, NULL, 'o'},
        {"by", required_argument, NULL, 'b'},
        {"format", required_argument, NULL, 'f'},
        {"sysroot", required_argument, NULL, 's'},
        {"kallsyms", required_argument, NULL, 'k'},
        {"tracefs", required_argument, NULL, 't'},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    const char *input = NULL;
    const char *output = "-";
    const char *format = "table";
    const char *grouping = "name";
    struct survey_options survey_options = {.estimates = true};

    for (int option; (option = getopt_long(argc, argv, "i:o:h", options, NULL)) != -1;) {
        switch (option) {
        case 'i':
            input = optarg;
            break;
        case 'o':
            output = optarg;
            break;
        case 'b':
            grouping = optarg;
            break;
        case 'f':
            format = optarg;
            break;
        case 's':
            survey_options.sysroot = optarg;
            break;
        case 'k':
            survey_options.kallsyms = optarg;
            break;
        case 't':
            survey_options.tracefs = optarg;
            break;
        case 'h':
            fputs(usage, stdout);
            return EXIT_SUCCESS;
        default:
            return EXIT_USAGE;
        }
    }

    if (strcmp(grouping, "name") != 0) {
        complain(grouping, "--by takes name.");
        return EXIT_USAGE;
    }
    printer *print = printer_named(format);
    const char *recording = print ? choose_recording(input, argc - optind, argv + optind) : NULL;
    return recording ? report(recording, &survey_options, print, output) : EXIT_USAGE;
}
