#include "cli/command.h"

#include "cli/unpack.h"
#include "os/kallsyms.h"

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

bool find_kernel_symbols(const char *recording, int descriptor, char path[static PATH_MAX])
{
    struct failure mismatch = {""};
    bool is_found = find_saved_kallsyms(recording, descriptor, path, &mismatch);
    if (*mismatch.cause)
        print_error(recording, mismatch.cause);
    return is_found;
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
