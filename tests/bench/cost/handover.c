/* Preloaded into a tracer, this lets another process take its BPF links away: SIGRTMIN names a descriptor to release.
 */
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <unistd.h>

static sigset_t requests;

/* The number stays taken, since the tracer will close it. */
static void *release_on_request(void *unused)
{
    int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
    if (nothing < 0)
        return unused;
    for (siginfo_t request;;) {
        if (sigwaitinfo(&requests, &request) > 0)
            dup2(nothing, request.si_value.sival_int);
    }
}

/* A handler would cut a tracer's sleep short, and so end it. The thread takes no other signal. */
__attribute__((constructor)) static void listen_for_requests(void)
{
    sigset_t all;
    sigset_t former;
    sigfillset(&all);
    sigaddset(&requests, SIGRTMIN);
    pthread_sigmask(SIG_SETMASK, &all, &former);
    pthread_create(&(pthread_t){0}, NULL, release_on_request, NULL);
    sigaddset(&former, SIGRTMIN);
    pthread_sigmask(SIG_SETMASK, &former, NULL);
}
