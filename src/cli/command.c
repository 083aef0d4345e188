#include "cli/command.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define QUIET_SECONDS 0.5

void complain(const char *subject, const char *cause)
{
    fputs("hotspot-softirq: ", stderr);
    for (; *subject; subject++)
        fputc(iscntrl((unsigned char)*subject) ? '?' : *subject, stderr);
    fprintf(stderr, ": %s\n", cause);
}

const char *choose_recording(const char *input_option, int operand_count, char **operands)
{
    if (operand_count > (input_option ? 0 : 1)) {
        complain(operands[operand_count - 1], "Only one recording can be given.");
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

int open_recording(const char *path)
{
    int descriptor = strcmp(path, "-") == 0 ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        complain(path, strerror(errno));
    return descriptor;
}

struct offcpu_survey *survey_recording(const char *path, const struct survey_options *options)
{
    int descriptor = open_recording(path);
    if (descriptor < 0)
        return NULL;

    char error[256];
    struct survey_options shown = *options;
    shown.progress = show_progress;
    shown.progress_context = &(struct progress){0};
    struct offcpu_survey *survey = survey_file(descriptor, &shown, error, sizeof(error));
    show_progress(shown.progress_context, 1);
    if (!survey)
        complain(path, error);
    close(descriptor);
    return survey;
}
