#include "record/children.h"

#include "os/errors.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define STATUS_CANNOT_RUN 126
#define STATUS_NOT_FOUND 127

bool child_reap(struct child *child)
{
    int status;
    if (child->pid && waitpid(child->pid, &status, WNOHANG) == child->pid)
        *child = (struct child){0, WIFSIGNALED(status) ? STATUS_SIGNALLED + WTERMSIG(status) : WEXITSTATUS(status)};
    return !child->pid;
}

/* Tells `gate`, unless that is -1, if it fails. */
static _Noreturn void become(char *const *command, int gate)
{
    execvp(*command, command);
    int error = errno;
    print_error(*command, strerror(error));
    send(gate, "", 1, MSG_NOSIGNAL);
    _exit(error == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN);
}

static bool adopt(struct child *child, pid_t pid)
{
    child->pid = pid > 0 ? pid : 0;
    return pid > 0;
}

bool workload_start(struct workload *workload, char *const *command, const struct signals *signals, bool keeps_stdout)
{
    int gate[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, gate))
        return false;
    pid_t pid = fork();
    if (pid == 0) {
        char signal;
        close(gate[1]);
        if (read(gate[0], &signal, 1) != 1 || (!keeps_stdout && dup2(STDERR_FILENO, STDOUT_FILENO) < 0))
            _exit(STATUS_CANNOT_RUN);
        signals_restore(signals);
        become(command, gate[0]);
    }
    close(gate[0]);
    workload->gate = gate[1];
    return adopt(&workload->child, pid);
}

void workload_release(struct workload *workload, bool runs)
{
    if (workload->gate < 0)
        return;
    if (runs)
        send(workload->gate, "", 1, MSG_NOSIGNAL);
    shutdown(workload->gate, SHUT_WR);
}

bool workload_take_signal(struct workload *workload, struct stop_request request)
{
    /* A shell makes a background job ignore SIGINT only to shield it from Ctrl-C. A script still stops us with it. */
    bool is_request =
        request.signal && (!request.is_ignored || (request.signal == SIGINT && !request.is_from_terminal));
    bool has_ended = workload->child.pid && child_reap(&workload->child);
    /* The terminal has signalled the command too. */
    if (is_request && !request.is_from_terminal && workload->child.pid)
        kill(workload->child.pid, request.signal);
    return is_request || has_ended;
}

bool workload_close(struct workload *workload)
{
    if (workload->gate < 0)
        return true;
    bool has_failed = recv(workload->gate, &(char){0}, 1, MSG_DONTWAIT) == 1;
    close(workload->gate);
    workload->gate = -1;
    return !has_failed;
}

bool perf_start(struct perf *perf, struct arguments *arguments, const struct signals *signals)
{
    int messages[2];
    if (pipe2(perf->control, O_CLOEXEC | O_NONBLOCK) || pipe2(perf->acknowledgements, O_CLOEXEC) ||
        pipe2(messages, O_CLOEXEC))
        return false;
    arguments_add(arguments, "--control=fd:%d,%d", perf->control[0], perf->acknowledgements[1]);

    pid_t pid = fork();
    if (pid == 0) {
        /* Ctrl-C is for us to pass on in good order. If we are killed, perf still finishes its file. */
        setpgid(0, 0);
        prctl(PR_SET_PDEATHSIG, SIGINT);
        signal(SIGPIPE, SIG_IGN);
        fcntl(perf->control[0], F_SETFD, 0);
        fcntl(perf->acknowledgements[1], F_SETFD, 0);
        dup2(messages[1], STDERR_FILENO);
        if (perf->output >= 0)
            dup2(perf->output, STDOUT_FILENO);
        sigprocmask(SIG_SETMASK, &signals->original_mask, NULL);
        become(arguments_vector(arguments), -1);
    }
    close(messages[1]);
    perf->messages = messages[0];
    return adopt(&perf->child, pid);
}

void perf_close(struct perf *perf)
{
    const int descriptors[] = {perf->control[0], perf->control[1], perf->acknowledgements[0],
                               perf->acknowledgements[1]};
    for (size_t i = 0; i < sizeof(descriptors) / sizeof(*descriptors); i++) {
        if (descriptors[i] >= 0)
            close(descriptors[i]);
    }
}

void perf_send(const struct perf *perf, const char *verb, const char *event)
{
    dprintf(perf->control[1], "%s%s%s\n", verb, *event ? " " : "", event);
}

size_t perf_read_acknowledgements(const struct perf *perf)
{
    char text[256];
    ssize_t length = read(perf->acknowledgements[0], text, sizeof(text));
    size_t count = 0;
    for (ssize_t i = 0; i < length; i++)
        count += text[i] == '\n';
    return count;
}

static void relay_line(struct perf *perf)
{
    static const char *const chatter[] = {"Event * @(en|dis)abled\n", "\\[ perf record: @(Woken|Captured|Dump|dump) *",
                                          "WARNING: The use of --call-graph=dwarf may require all the user registers*"};
    perf->line[perf->line_length] = '\0';
    perf->line_length = 0;
    for (size_t i = 0; i < sizeof(chatter) / sizeof(*chatter); i++) {
        if (fnmatch(chatter[i], perf->line, FNM_EXTMATCH) == 0)
            return;
    }
    /* It may name a recorded file. */
    char *end = strchr(perf->line, '\n');
    if (end)
        *end = '\0';
    for (char *tab = perf->line; (tab = strchr(tab, '\t'));)
        *tab = ' ';
    print_escaped(perf->line);
    fputs(end ? "\n" : "", stderr);
}

void perf_relay_messages(struct perf *perf)
{
    char text[1024];
    ssize_t length = read(perf->messages, text, sizeof(text));
    for (ssize_t i = 0; i < length; i++) {
        perf->line[perf->line_length++] = text[i];
        if (text[i] == '\n' || perf->line_length + 1 == sizeof(perf->line))
            relay_line(perf);
    }
    if (length <= 0) {
        relay_line(perf);
        close(perf->messages);
        perf->messages = -1;
    }
}
