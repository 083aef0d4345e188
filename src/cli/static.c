/* hotspot-softirq-static: the commands that a server needs, in one file that depends on nothing. */
#include "cli/command.h"
#include "cli/dispatch.h"

static const char usage[] = "Usage: hotspot-softirq-static COMMAND [OPTION...]\n"
                            "Measures the time that interrupts take from threads.\n"
                            "\n"
                            "  top      watch it live\n"
                            "  record   make a recording\n"
                            "  report   print where each thread's time went in such a recording\n"
                            "  pack     put it into one file with its binaries, for lines and inlined functions\n"
                            "\n"
                            "Each command has --help.\n";

static const struct command commands[] = {
    {"pack", pack_command}, {"record", record_command}, {"report", report_command}, {"top", top_command}, {0},
};

int main(int argc, char **argv)
{
    return dispatch(argc, argv, usage, commands);
}
