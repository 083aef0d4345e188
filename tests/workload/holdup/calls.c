/* One sleep in each kind of system call. */
#include "holdup.h"

#include <err.h>
#include <poll.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

static long long length_ns;

/* Sleeps, and then calls `wake` in a child, again and again in case the parent was late. */
static pid_t start_waker(void (*wake)(int), int argument)
{
    pid_t child = fork();
    if (child < 0)
        err(1, "fork");
    if (child)
        return child;
    set_name("waker");
    for (;;) {
        nap(length_ns);
        wake(argument);
    }
}

static void write_byte(int file)
{
    if (write(file, "", 1) != 1)
        _exit(1);
}

static void resume(int pid)
{
    if (kill(pid, SIGCONT))
        _exit(1);
}

static pid_t read_from_waker(const int ends[2])
{
    pid_t waker = start_waker(write_byte, ends[1]);
    if (read(ends[0], &(char){0}, 1) != 1)
        err(1, "read");
    return waker;
}

/* Each of these returns the waker that is still to be ended, or 0. */
static OWN_FRAME pid_t in_poll(void)
{
    poll(NULL, 0, (int)(length_ns / NS_PER_MS));
    epoll_wait(epoll_create1(0), &(struct epoll_event){0}, 1, (int)(length_ns / NS_PER_MS));
    return 0;
}

/* The same call as for the pipe, so that only the descriptor tells them apart. */
static OWN_FRAME pid_t in_socket(void)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends))
        err(1, "socketpair");
    return read_from_waker(ends);
}

static OWN_FRAME pid_t in_pipe(void)
{
    int ends[2];
    if (pipe(ends))
        err(1, "pipe");
    return read_from_waker(ends);
}

static OWN_FRAME pid_t in_timer(void)
{
    nap(length_ns);
    return 0;
}

static OWN_FRAME pid_t in_child(void)
{
    waitpid(start_waker(_exit, 0), NULL, 0);
    return 0;
}

static OWN_FRAME pid_t in_stopped(void)
{
    pid_t waker = start_waker(resume, getpid());
    raise(SIGSTOP);
    return waker;
}

static void measure(const char *call, pid_t (*sleep_in)(void))
{
    long long before = sleep_clock();
    pid_t waker = sleep_in();
    print_figure(call, sleep_clock() - before);
    if (waker) {
        kill(waker, SIGKILL);
        waitpid(waker, NULL, 0);
    }
}

void calls(long long ns)
{
    set_name("caller");
    length_ns = ns;
    measure("poll", in_poll);
    measure("socket", in_socket);
    measure("pipe", in_pipe);
    measure("timer", in_timer);
    measure("child", in_child);
    measure("stopped", in_stopped);
}
