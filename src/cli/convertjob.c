#include "cli/convertjob.h"

#include "cli/command.h"
#include "cli/packinput.h"
#include "cli/unpack.h"
#include "os/spawn.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static bool set_error(struct job *job, int error)
{
    job->error = error;
    return false;
}

static bool is_packed(const char *path)
{
    /* Opening a pipe would disturb its writer. */
    struct stat status;
    int descriptor = stat(path, &status) == 0 && S_ISREG(status.st_mode) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    bool result = descriptor >= 0 && is_packed_recording(descriptor);
    if (descriptor >= 0)
        close(descriptor);
    return result;
}

static void add_pack(const struct job *job, struct arguments *command)
{
    struct pass_options options = {.debug_path = job->debug_path};
    struct debug_path debug_path;
    use_pack(job->pack, &options, &debug_path);
    arguments_add(command, "--input=%s", job->pack->recording);
    arguments_add(command, "--sysroot=%s", options.sysroot);
    arguments_add(command, "--debug=%s", options.debug_path);
    arguments_add(command, "--perf-map-path=%s", options.jit_maps);
    if (options.kallsyms)
        arguments_add(command, "--kallsyms=%s", options.kallsyms);
}

/* The user's options come last, so that a --kallsyms among them wins. */
static bool add_input(struct job *job, struct arguments *command)
{
    if (!(job->pack = calloc(1, sizeof(*job->pack))))
        return set_error(job, ENOMEM);
    if (!open_if_pack(job->input, job->pack))
        return false;
    if (unpacked_is_open(job->pack)) {
        add_pack(job, command);
        return true;
    }
    if (job->debug_path)
        arguments_add(command, "--debug=%s", job->debug_path);
    if (strcmp(job->input, "-") == 0)
        return true;
    if (!is_packed(job->input)) {
        arguments_add(command, "--input=%s", job->input);
        return true;
    }
    struct chosen_kallsyms kallsyms;
    if ((job->unpacked = open_unpacked(job->input, &(bool){false})) < 0)
        return false;
    arguments_add(command, "--input=/proc/%d/fd/%d", getpid(), job->unpacked);
    if (find_symbols_for_copy(&kallsyms, job->input, job->unpacked))
        arguments_add(command, "--kallsyms=%s", kallsyms.path);
    return true;
}

bool job_start(struct job *job, const struct arguments *parser_command)
{
    int ends[2];
    job->stream = job->unpacked = -1;
    if (!output_open(&job->draft, job->output, S_IRUSR | S_IWUSR) ||
        !(job->messages = fdopen(memfd_create("messages", MFD_CLOEXEC), "r")) || pipe2(ends, O_CLOEXEC))
        return set_error(job, errno);
    job->stream = ends[0];

    char *const *words = arguments_vector(parser_command);
    struct arguments command = {0};
    arguments_add(&command, "%s", *words);
    if (add_input(job, &command)) {
        arguments_add_all(&command, words + 1);
        job->error = start_program(&job->parser, arguments_vector(&command), ends[1], fileno(job->messages));
    }
    arguments_deinit(&command);
    close(ends[1]);
    return job->parser && !job->error;
}

bool job_copy(struct job *job)
{
    unsigned char bytes[65536];
    ssize_t size = read(job->stream, bytes, sizeof(bytes));
    if (size < 0 || (size && !fwrite(bytes, (size_t)size, 1, job->draft.file)))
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
    if (is_whole && !output_commit(&job->draft))
        is_whole = set_error(job, errno);
    if (job->error && job->error != EINTR)
        print_error(job->output, strerror(job->error));

    output_discard(&job->draft);
    if (job->messages)
        fclose(job->messages);
    if (job->stream >= 0)
        close(job->stream);
    if (job->unpacked >= 0)
        close(job->unpacked);
    if (job->pack)
        unpacked_close(job->pack);
    free(job->pack);
    return is_whole;
}
