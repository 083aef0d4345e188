#include "cli/dispatch.h"

#include "cli/command.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int dispatch(int argc, char **argv, const char *usage, const struct command *commands)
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

    for (size_t i = 0; commands[i].name; i++) {
        if (strcmp(name, commands[i].name) == 0) {
            argv[1] = "hotspot-softirq"; /* for getopt's messages */
            return commands[i].run(argc - 1, argv + 1);
        }
    }
    print_error(name, "No such command. See --help.");
    return EXIT_USAGE;
}

const char *choose_recording(const char *input_option, int operand_count, char **operands)
{
    if (operand_count > (input_option ? 0 : 1)) {
        print_error(operands[operand_count - 1], "Only one recording can be given.");
        return NULL;
    }
    if (input_option)
        return input_option;
    return operand_count ? operands[0] : DEFAULT_RECORDING;
}
