#include "cli/command.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char usage[] = "Usage: hotspot-softirq COMMAND [OPTION...] [FILE]\n"
                            "Shows the time that interrupts took from the threads of a perf recording.\n"
                            "\n"
                            "  record   make such a recording with perf\n"
                            "  open     open it in hotspot, with that time in off-CPU Time\n"
                            "  convert  write files that hotspot opens without our parser\n"
                            "  report   print where each thread's time went, also from ftrace text\n"
                            "\n"
                            "Each command has --help.\n";

static const struct {
    const char *name;
    int (*run)(int argc, char **argv);
} commands[] = {
    {"convert", convert_command},
    {"open", open_command},
    {"record", record_command},
    {"report", report_command},
};

int main(int argc, char **argv)
{
    if (argc < 2) {
        fputs(usage, stderr);
        return EXIT_USAGE;
    }

    const char *name = argv[1];
    if (strcmp(name, "--help") == 0 || strcmp(name, "-h") == 0) {
        fputs(usage, stdout);
        return EXIT_SUCCESS;
    }
    if (strcmp(name, "--version") == 0) {
        puts("hotspot-softirq " VERSION);
        return EXIT_SUCCESS;
    }

    for (size_t i = 0; i < sizeof(commands) / sizeof(*commands); i++) {
        if (strcmp(name, commands[i].name) == 0) {
            argv[1] = "hotspot-softirq"; /* for getopt's messages */
            return commands[i].run(argc - 1, argv + 1);
        }
    }
    print_error(name, "No such command. See --help.");
    return EXIT_USAGE;
}
