/* The subcommands of hotspot-softirq, and what they share. */
#ifndef CLI_COMMAND_H
#define CLI_COMMAND_H

#include "surveyfile.h"

#define DEFAULT_RECORDING "perf.data"
#define EXIT_USAGE 2

/* Each takes the program's name, then its own arguments, and returns the exit status. */
int convert_command(int argc, char **argv);
int open_command(int argc, char **argv);
int record_command(int argc, char **argv);
int report_command(int argc, char **argv);

/* Prints "hotspot-softirq: SUBJECT: CAUSE" as one line, whatever the subject holds. */
void complain(const char *subject, const char *cause);

/* Takes the file from the operands, if it has not been given with -i. Complains and returns NULL if there are two. */
const char *choose_recording(const char *input_option, int operand_count, char **operands);

/* For survey_options: shows on a terminal how far a reading has come. The context is a zeroed struct progress. */
struct progress {
    double start;
    bool is_shown;
};
void show_progress(void *context, float fraction);

/* "-" is standard input. These complain and return -1 or NULL on failure. */
int open_recording(const char *path);
struct offcpu_survey *survey_recording(const char *path, const struct survey_options *options);

#endif
