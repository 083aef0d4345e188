#include "cli/command.h"

#include "cli/unpack.h"

#include <stdio.h>
#include <time.h>
#include <unistd.h>

#define QUIET_SECONDS 0.5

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

int open_unpacked(const char *path, bool *is_packed)
{
    int input = open_recording(path);
    if (input < 0)
        return -1;
    struct failure failure = {""};
    *is_packed = is_packed_recording(input);
    int descriptor =
        *is_packed ? copy_input(input, unpack, NULL, NULL, &failure) : spool(input, read_chunks, NULL, NULL, &failure);
    close(input);
    if (descriptor < 0)
        print_error(path, failure.cause);
    return descriptor;
}

const char *choose_kernel_symbols(struct chosen_kallsyms *chosen, const char *users, const char *recording,
                                  int descriptor)
{
    kallsyms_choose(chosen, users, recording, descriptor);
    if (*chosen->mismatch.cause)
        print_error(recording, chosen->mismatch.cause);
    return *chosen->path ? chosen->path : NULL;
}

bool find_symbols_for_copy(struct chosen_kallsyms *chosen, const char *recording, int copy)
{
    bool is_beside = choose_kernel_symbols(chosen, NULL, recording, copy) && chosen->copy < 0;
    kallsyms_close(chosen);
    return is_beside;
}

struct offcpu_survey *read_recording(const char *name, int descriptor, const struct pass_options *options)
{
    struct failure failure = {""};
    struct pass_options shown = *options;
    shown.progress = show_progress;
    shown.progress_context = &(struct progress){0};
    struct offcpu_survey *first_pass = read_first_pass(descriptor, &shown, &failure);
    show_progress(shown.progress_context, 1);
    if (!first_pass)
        print_error(name, failure.cause);
    return first_pass;
}
