#include "os/signals.h"

#include <err.h>
#include <stdlib.h>
#include <sys/signalfd.h>
#include <unistd.h>

void signals_hold(struct signals *signals)
{
    signals_hold_with(signals, 0);
}

void signals_hold_with(struct signals *signals, int other)
{
    const int numbers[] = {SIGCHLD, SIGHUP, SIGINT, SIGPIPE, SIGTERM, SIGXFSZ, other};
    sigset_t held;
    sigemptyset(&held);
    sigemptyset(&signals->ignored);
    for (size_t i = 0; i < sizeof(numbers) / sizeof(*numbers) && numbers[i]; i++) {
        struct sigaction action;
        if (sigaction(numbers[i], NULL, &action) == 0 && action.sa_handler == SIG_IGN)
            sigaddset(&signals->ignored, numbers[i]);
        sigaddset(&held, numbers[i]);
    }
    /* While it is ignored, children vanish without a signal or a status. */
    signal(SIGCHLD, SIG_DFL);
    sigprocmask(SIG_BLOCK, &held, &signals->original_mask);
    signals->descriptor = signalfd(-1, &held, SFD_CLOEXEC | SFD_NONBLOCK);
    if (signals->descriptor < 0)
        err(EXIT_FAILURE, "signalfd");
}

void signals_restore(const struct signals *signals)
{
    if (sigismember(&signals->ignored, SIGCHLD))
        signal(SIGCHLD, SIG_IGN);
    sigprocmask(SIG_SETMASK, &signals->original_mask, NULL);
}

void signals_release(struct signals *signals)
{
    for (struct signalfd_siginfo info; read(signals->descriptor, &info, sizeof(info)) > 0;)
        continue;
    close(signals->descriptor);
    signals->descriptor = -1;
    signals_restore(signals);
}

struct stop_request signals_take(const struct signals *signals)
{
    struct signalfd_siginfo info;
    int number = read(signals->descriptor, &info, sizeof(info)) == sizeof(info) ? (int)info.ssi_signo : 0;
    if (number != SIGHUP && number != SIGINT && number != SIGTERM)
        return (struct stop_request){.wants_save = number == SIGUSR2};
    return (struct stop_request){number, sigismember(&signals->ignored, number), info.ssi_code == SI_KERNEL, false};
}
