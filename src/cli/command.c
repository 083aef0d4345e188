#include "cli/command.h"

#include <stdio.h>
#include <time.h>
#include <unistd.h>

#define QUIET_SECONDS 0.5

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

void show_progress(void *context, float fraction)
{
    struct progress *progress = context;
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    double seconds = (double)now.tv_sec + (double)now.tv_nsec / 1e9;
    if (progress->start == 0)
        progress->start = seconds;

    if (fraction >= 1 && progress->is_shown)
        fputs("\r\033[K", stderr);
    progress->is_shown = fraction < 1 && seconds - progress->start > QUIET_SECONDS && isatty(STDERR_FILENO);
    if (progress->is_shown)
        fprintf(stderr, "\rReading the recording: %.0f%%", 100 * fraction);
}

struct offcpu_survey *read_recording(const char *path, const struct pass_options *options)
{
    int input = open_recording(path);
    if (input < 0)
        return NULL;
    struct failure failure = {""};
    int descriptor = spool(input, read_chunks, NULL, NULL, &failure);
    close(input);

    struct pass_options shown = *options;
    shown.progress = show_progress;
    shown.progress_context = &(struct progress){0};
    struct offcpu_survey *survey = descriptor < 0 ? NULL : read_first_pass(descriptor, &shown, &failure);
    show_progress(shown.progress_context, 1);
    if (!survey)
        print_error(path, failure.cause);
    if (descriptor >= 0)
        close(descriptor);
    return survey;
}
