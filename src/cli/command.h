/* The subcommands of hotspot-softirq, and what they share. */
#pragma once

#include "os/input.h"
#include "passes.h"
#include "symbols/kallsyms.h"

#include <limits.h>

/* Each takes the program's name, then its own arguments, and returns the exit status. */
int convert_command(int argc, char **argv);
int open_command(int argc, char **argv);
int pack_command(int argc, char **argv);
int record_command(int argc, char **argv);
int report_command(int argc, char **argv);
int top_command(int argc, char **argv);

/* Takes the file from the operands, if it has not been given with -i. Prints the error and returns NULL if there are
 * two. */
const char *choose_recording(const char *input_option, int operand_count, char **operands);

/* For pass_options: shows on a terminal how far a reading has come. The context is a zeroed struct progress. */
struct progress {
    double start;
    bool is_shown;
};
void show_progress(void *context, float fraction);

/* Returns a descriptor for the passes, which for a packed file is that of a copy. Else prints the error, and is -1. */
int open_unpacked(const char *path, bool *is_packed);

/* As kallsyms_choose(), and prints its warning. Returns the path, or NULL. */
const char *choose_kernel_symbols(struct chosen_kallsyms *chosen, const char *users, const char *recording,
                                  int descriptor);
/* The parser chooses for itself, but finds no FILE.kallsyms beside a copy. Returns whether it has to be told of one. */
bool find_symbols_for_copy(struct chosen_kallsyms *chosen, const char *recording, int copy);

/* Runs the first pass over a perf recording. Prints the error and returns NULL on failure. */
struct offcpu_survey *read_recording(const char *name, int descriptor, const struct pass_options *options);
