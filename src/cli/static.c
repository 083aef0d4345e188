/* hotspot-softirq-static: the commands that a server needs, in one file that depends on nothing. */
#include "cli/command.h"
#include "cli/dispatch.h"
#include "cli/perfresult.h"

#include <stdio.h>

static const char usage[] = "Usage: hotspot-softirq-static COMMAND [OPTION...]\n"
                            "Measures the time that interrupts take from threads.\n"
                            "\n"
                            "  top      watch it live\n"
                            "  record   make a recording, which hotspot-softirq reads\n"
                            "  pack     put it into one file, with all that another machine needs\n"
                            "\n"
                            "Each command has --help.\n";

/* This program has no reader. */
void print_perf_result(const char *path, int descriptor, uint64_t machine_ns)
{
    (void)descriptor, (void)machine_ns;
    print_error(path, "Written. `hotspot-softirq report` gives its figures.");
}

int main(int argc, char **argv)
{
    return dispatch(
        argc, argv, usage,
        (const struct command[]){{"pack", pack_command}, {"record", record_command}, {"top", top_command}, {0}});
}
