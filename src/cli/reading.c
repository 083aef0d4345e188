#include "cli/reading.h"

#include "cli/tracefile.h"
#include "offcpuftrace.h"
#include "replayfile.h"
#include "savedkallsyms.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct copy {
    const char *folder;
    int descriptor;
    struct offcpu_ftrace *ftrace;
};

/* A folder counts too, as `perf record --threads` writes one. */
static bool is_perf_recording(int descriptor)
{
    char magic[8];
    ssize_t size = pread(descriptor, magic, sizeof(magic), 0);
    return size < 0 || (size == sizeof(magic) && (memcmp(magic, "PERFILE2", sizeof(magic)) == 0 ||
                                                  memcmp(magic, "2ELIFREP", sizeof(magic)) == 0));
}

static bool fail_to_copy(const struct copy *copy, struct failure *failure)
{
    return fail(failure, "Cannot copy the input to %s: %s", copy->folder, strerror(errno));
}

static bool copy_chunk(void *context, const char *bytes, size_t size, struct failure *failure)
{
    const struct copy *copy = context;
    for (size_t done = 0; done < size;) {
        ssize_t written = write(copy->descriptor, bytes + done, size - done);
        if (written < 0)
            return fail_to_copy(copy, failure);
        done += (size_t)written;
    }
    /* Foreign input may never end, as /dev/zero does not. */
    return is_perf_recording(copy->descriptor) || offcpu_ftrace_scan(copy->ftrace, bytes, size);
}

/* Returns a descriptor that can be read again, or -1. The files of tracefs look empty, and change as they are read. */
static int make_rereadable(int input, struct failure *failure)
{
    struct stat status;
    if (fstat(input, &status) == 0 && (S_ISDIR(status.st_mode) || (S_ISREG(status.st_mode) && status.st_size)))
        return input;

    const char *folder = getenv("TMPDIR");
    struct copy copy = {.folder = folder && *folder ? folder : "/tmp", .ftrace = offcpu_ftrace_new()};
    char path[PATH_MAX];
    snprintf(path, sizeof(path), "%s/hotspot-softirq.XXXXXX", copy.folder);
    copy.descriptor = copy.ftrace ? mkostemp(path, O_CLOEXEC) : -1;
    if (copy.descriptor < 0) {
        fail_to_copy(&copy, failure);
    } else {
        unlink(path);
        unpack(input, copy_chunk, &copy, failure);
    }
    offcpu_ftrace_free(copy.ftrace);
    close(input);
    return copy.descriptor;
}

static bool read_perf(struct reading *reading, int descriptor, struct survey_options options, struct failure *failure)
{
    options.listener = offcpu_ledger_listener(reading->ledger);
    options.progress = show_progress;
    options.progress_context = &(struct progress){0};
    reading->survey = survey_file(descriptor, &options, failure->cause, sizeof(failure->cause));
    bool has_read =
        reading->survey && (!offcpu_ledger_needs_stacks(reading->ledger) ||
                            replay_file(descriptor, &options, reading->ledger, failure->cause, sizeof(failure->cause)));
    show_progress(options.progress_context, 1);
    return has_read;
}

static bool read_either(struct reading *reading, int descriptor, const struct survey_options *options,
                        struct failure *failure)
{
    if (is_perf_recording(descriptor))
        return read_perf(reading, descriptor, *options, failure);
    reading->survey = survey_trace_file(descriptor, reading->ledger, failure);
    if (reading->survey || *failure->cause)
        return reading->survey;

    /* perf's reader knows best what is wrong with a file that may have been a recording. */
    struct failure of_perf = {""};
    return read_perf(reading, descriptor, *options, &of_perf) ||
           fail(failure, "%s It is not ftrace text either.", of_perf.cause);
}

bool reading_init(struct reading *reading, const char *path, const struct offcpu_query *query,
                  const struct survey_options *options)
{
    *reading = (struct reading){.ledger = offcpu_ledger_new(query)};
    int descriptor = open_recording(path);
    if (descriptor < 0)
        return false;

    char kallsyms[PATH_MAX];
    struct survey_options completed = *options;
    if (!options->kallsyms && find_saved_kallsyms(path, kallsyms))
        completed.kallsyms = kallsyms;

    struct failure failure = {""};
    descriptor = make_rereadable(descriptor, &failure);
    if (reading->ledger && !*failure.cause && read_either(reading, descriptor, &completed, &failure))
        reading->statement = offcpu_ledger_close(reading->ledger);
    if (descriptor >= 0)
        close(descriptor);
    if (!reading->statement)
        complain(path, *failure.cause ? failure.cause : strerror(ENOMEM));
    return reading->statement;
}

void reading_deinit(struct reading *reading)
{
    offcpu_ledger_free(reading->ledger);
    offcpu_survey_free(reading->survey);
}
