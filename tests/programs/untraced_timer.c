/* Preloaded into `record`, this hides the timer's tracepoints, which Hyper-V's timer lacks. */
#include <dlfcn.h>
#include <errno.h>
#include <stddef.h>
#include <string.h>

typedef void *attach_function(const void *program, const char *tracepoint);
attach_function bpf_program__attach_raw_tracepoint; /* NOLINT(bugprone-reserved-identifier): libbpf's name */

void *bpf_program__attach_raw_tracepoint(const void *program, const char *tracepoint)
{
    if (strncmp(tracepoint, "local_timer", strlen("local_timer")) == 0) {
        errno = ENOENT;
        return NULL;
    }
    return ((attach_function *)dlsym(RTLD_NEXT, __func__))(program, tracepoint);
}
