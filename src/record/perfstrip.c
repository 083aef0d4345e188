#include "record/perfstrip.h"

#include "os/output.h"
#include "symbols/strip.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

static bool strip(struct session *session, const struct recording *recording, FILE *const *outputs,
                  bool has_kernel_symbols, struct failure *failure)
{
    struct kernel_symbols symbols = {0};
    struct kernel_names *kernel = calloc(1, sizeof(*kernel));
    if (!kernel)
        return fail(failure, "%s", strerror(ENOMEM));
    /* A lock is named after its variable. */
    if (has_kernel_symbols)
        kernel_symbols_load(&symbols, KERNEL_FUNCTIONS KERNEL_VARIABLES);
    kernel->symbols = &symbols;
    kernel_names_start(kernel, true);

    struct stripping stripping = {recording, &session->processes, kernel, .keeps_dumps = session->request->keeps_dumps};
    bool is_written = stripping_survey(&stripping) ? stripping_write(&stripping, outputs, failure)
                                                   : fail(failure, "%s", strerror(ENOMEM));
    stripping_deinit(&stripping);
    kernel_names_deinit(kernel);
    free(kernel);
    kernel_symbols_deinit(&symbols);
    return is_written;
}

static void replace_parts(struct session *session, const struct recording *recording, const char *path,
                          bool has_kernel_symbols, struct failure *failure)
{
    const struct recording_part *parts = recording->parts.items;
    const size_t count = recording->parts.count;
    struct output *outputs = calloc(count, sizeof(*outputs));
    FILE **files = calloc(count, sizeof(FILE *));
    bool is_whole = outputs && files;
    for (size_t i = 0; is_whole && i < count; i++) {
        char name[PATH_MAX];
        snprintf(name, sizeof(name), "%s%s%s", path, *parts[i].name ? "/" : "", parts[i].name);
        is_whole = output_open(&outputs[i], name, S_IRUSR | S_IWUSR);
        files[i] = outputs[i].file;
    }
    is_whole = is_whole && strip(session, recording, files, has_kernel_symbols, failure);
    for (size_t i = 0; outputs && i < count; i++) {
        is_whole = is_whole && output_commit(&outputs[i]);
        output_discard(&outputs[i]);
    }
    if (!is_whole && !*failure->cause)
        fail(failure, "%s", strerror(errno));
    free(outputs);
    free(files);
}

static bool report(const struct session *session, const struct failure *failure)
{
    return !*failure->cause ||
           print_failure(session->request->output, "Its stacks cannot be unwound and named: %s", failure->cause);
}

bool strip_perf_file(struct session *session, const char *path, bool has_kernel_symbols)
{
    struct failure failure = {""};
    struct recording recording;
    int descriptor = perf_file_open(path, O_RDONLY);
    if (recording_open(&recording, descriptor, &failure))
        replace_parts(session, &recording, path, has_kernel_symbols, &failure);
    recording_close(&recording);
    if (descriptor >= 0)
        close(descriptor);
    return report(session, &failure);
}

bool strip_into_stream(struct session *session, int descriptor, bool has_kernel_symbols)
{
    struct failure failure = {""};
    struct recording recording;
    const char *path = session->request->output;
    struct output output = {.file = strcmp(path, "-") == 0 ? stdout : NULL};
    if (recording_open(&recording, descriptor, &failure) &&
        !((output.file || output_open(&output, path, 0)) &&
          strip(session, &recording, &output.file, has_kernel_symbols, &failure) && output_commit(&output)) &&
        !*failure.cause)
        fail(&failure, "%s", strerror(errno));
    output_discard(&output);
    recording_close(&recording);
    return report(session, &failure);
}
