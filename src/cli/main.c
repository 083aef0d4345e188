#include "cli/command.h"
#include "cli/dispatch.h"

static const char usage[] = "Usage: hotspot-softirq COMMAND [OPTION...] [FILE]\n"
                            "Shows the time that interrupts took from the threads of a recording.\n"
                            "\n"
                            "  top      watch it live\n"
                            "  record   make such a recording, with BPF or perf\n"
                            "  pack     put it into one file, with all that another machine needs\n"
                            "  open     open it in hotspot, with that time in off-CPU Time\n"
                            "  convert  write files that hotspot opens without our parser\n"
                            "  report   print where each thread's time went, also from ftrace text\n"
                            "\n"
                            "Each command has --help.\n";

static const struct command commands[] = {
    {"convert", convert_command},
    {"open", open_command},
    {"pack", pack_command},
    {"record", record_command},
    {"report", report_command},
    {"top", top_command},
    {0},
};

int main(int argc, char **argv)
{
    exit_when_out_of_memory();
    return dispatch(argc, argv, usage, commands);
}
