#include "cli/convertjob.h"

#include "os/errors.h"
#include "os/spawn.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

static bool set_error(struct job *job, int error)
{
    job->error = error;
    return false;
}

/* In the output's folder, since only a rename within one file system is atomic. */
static bool open_draft(struct job *job)
{
    const char *slash = strrchr(job->output, '/');
    char *path;
    if (asprintf(&path, "%.*s.converting-XXXXXX", slash ? (int)(slash + 1 - job->output) : 0, job->output) < 0)
        return false;
    int descriptor = mkostemp(path, O_CLOEXEC);
    if (descriptor < 0) {
        free(path);
        return false;
    }
    job->draft = path;
    return (job->file = fdopen(descriptor, "w"));
}

bool job_start(struct job *job, const struct arguments *parser_command)
{
    int ends[2];
    job->stream = -1;
    if (!open_draft(job) || !(job->messages = fdopen(memfd_create("messages", MFD_CLOEXEC), "r")) ||
        pipe2(ends, O_CLOEXEC))
        return set_error(job, errno);
    job->stream = ends[0];

    struct arguments command = {0};
    arguments_add_all(&command, arguments_vector(parser_command));
    if (strcmp(job->input, "-") != 0)
        arguments_add(&command, "--input=%s", job->input);
    job->error = start_program(&job->parser, arguments_vector(&command), ends[1], fileno(job->messages));
    arguments_deinit(&command);
    close(ends[1]);
    return !job->error;
}

bool job_copy(struct job *job)
{
    unsigned char bytes[65536];
    ssize_t size = read(job->stream, bytes, sizeof(bytes));
    if (size < 0 || (size && !fwrite(bytes, (size_t)size, 1, job->file)))
        return set_error(job, errno);
    stream_progress_feed(&job->progress, bytes, (size_t)size);
    return size > 0;
}

static bool relay_messages(const struct job *job)
{
    char *line = NULL;
    size_t capacity = 0;
    bool has_any = false;
    rewind(job->messages);
    for (; getline(&line, &capacity, job->messages) > 0; has_any = true) {
        line[strcspn(line, "\n")] = '\0';
        print_error(job->input, line);
    }
    free(line);
    return has_any;
}

static bool parser_succeeds(const struct job *job)
{
    int status;
    if (job->error)
        kill(job->parser, SIGKILL);
    if (waitpid(job->parser, &status, 0) != job->parser || job->error)
        return false;
    bool has_explained = relay_messages(job);
    if (status && (!has_explained || WIFSIGNALED(status)))
        print_error(job->input, WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "The parser failed.");
    return !status;
}

bool job_finish(struct job *job)
{
    bool is_whole = job->parser && parser_succeeds(job);
    if (is_whole && (fflush(job->file) || fsync(fileno(job->file)) || rename(job->draft, job->output)))
        is_whole = set_error(job, errno);
    if (job->error && job->error != EINTR)
        print_error(job->output, strerror(job->error));

    if (job->draft && !is_whole)
        unlink(job->draft);
    if (job->file)
        fclose(job->file);
    if (job->messages)
        fclose(job->messages);
    if (job->stream >= 0)
        close(job->stream);
    free(job->draft);
    job->draft = NULL;
    return is_whole;
}
