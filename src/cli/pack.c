/* The command line of `pack`. */
#include "pack/pack.h"

#include "cli/command.h"
#include "os/output.h"
#include "pack/layout.h"

#include <getopt.h>
#include <stdlib.h>
#include <unistd.h>

static const char usage[] =
    "Usage: hotspot-softirq pack [OPTION...] [FILE]\n"
    "Writes FILE" PACK_ENDING " (default: " DEFAULT_RECORDING
    ") with the recording, the kernel's symbols, and the binaries,\n"
    "debug files and JIT maps that it needs. report, open and convert read that on any machine.\n"
    "\n"
    "  -i, --input FILE     the recording\n"
    "  -o, --output PACK    where to write; - is standard output\n"
    "      --sysroot DIR    look for binaries there too\n"
    "      --debug DIRS     more folders with debug information\n"
    "      --kallsyms FILE  the recorded kernel's symbols\n"
    "      --keep-stack-dumps  do not replace raw stacks, which hold the program's memory, by call chains\n";

static bool check_output(const struct pack_request *request)
{
    bool is_stdout = strcmp(request->output, "-") == 0;
    const char *path = is_stdout ? "/dev/stdout" : request->output;
    const char *fault = is_stdout && isatty(STDOUT_FILENO) ? "A pack is not for a terminal. Name a file, or a pipe."
                                                           : output_fault(path, request->kallsyms);
    fault = fault ? fault : output_fault_for_recording(path, request->recording);
    return !fault || print_failure(path, "%s", fault);
}

int pack_command(int argc, char **argv)
{
    static const struct option options[] = {
        {"input", required_argument, NULL, 'i'},    {"output", required_argument, NULL, 'o'},
        {"sysroot", required_argument, NULL, 's'},  {"debug", required_argument, NULL, 'd'},
        {"kallsyms", required_argument, NULL, 'k'}, {"keep-stack-dumps", no_argument, NULL, 'r'},
        {"help", no_argument, NULL, 'h'},           {0},
    };
    struct pack_request request = {0};
    for (int option; (option = getopt_long(argc, argv, "i:o:h", options, NULL)) != -1;) {
        if (option == '?')
            return EXIT_USAGE;
        if (option == 'h')
            return fputs(usage, stdout) == EOF;
        request.recording = option == 'i' ? optarg : request.recording;
        request.keeps_dumps |= option == 'r';
        request.output = option == 'o' ? optarg : request.output;
        request.sysroot = option == 's' ? optarg : request.sysroot;
        request.debug_path = option == 'd' ? optarg : request.debug_path;
        request.kallsyms = option == 'k' ? optarg : request.kallsyms;
    }
    if (!(request.recording = choose_recording(request.recording, argc - optind, argv + optind)))
        return EXIT_USAGE;

    char usual_output[PATH_MAX + sizeof(PACK_ENDING)];
    int length = (int)strnlen(request.recording, PATH_MAX);
    while (length > 1 && request.recording[length - 1] == '/')
        length--;
    snprintf(usual_output, sizeof(usual_output), "%.*s" PACK_ENDING, length, request.recording);
    request.output = request.output ? request.output : usual_output;
    return check_output(&request) ? write_pack(&request) : EXIT_USAGE;
}
