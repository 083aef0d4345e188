/*
 * For LD_PRELOAD: makes memory run out at a chosen moment, in all threads and for good.
 *
 *   STARVE_AFTER=N         after N allocations in main()
 *   STARVE_IN_WARNING=1    inside the destructor in which Qt passes a warning on
 *   STARVE_IN_LIBDW=N      N allocations after libdw has started on the units of a binary
 *   STARVE_ROOM=KB         once the address space has grown by that much in main()
 *   STARVE_NEVER=1         never; it prints the number of allocations at the end
 */
#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

/* NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming): glibc and Qt chose these names. */
void *__libc_malloc(size_t size);
void *__libc_calloc(size_t nmemb, size_t size);
void *__libc_realloc(void *ptr, size_t size);

static atomic_long allocations_left = LONG_MAX;

static bool is_refused(void)
{
    if (allocations_left-- > 0)
        return false;
    errno = ENOMEM;
    return true;
}

void *malloc(size_t size)
{
    return is_refused() ? NULL : __libc_malloc(size);
}

void *calloc(size_t nmemb, size_t size)
{
    return is_refused() ? NULL : __libc_calloc(nmemb, size);
}

void *realloc(void *ptr, size_t size)
{
    return is_refused() ? NULL : __libc_realloc(ptr, size);
}

/* QDebug::~QDebug() */
void _ZN6QDebugD1Ev(void *self)
{
    void (*destroy)(void *) = dlsym(RTLD_NEXT, __func__);
    if (getenv("STARVE_IN_WARNING"))
        allocations_left = 0;
    destroy(self);
}

void *dwfl_module_nextcu(void *module, void *unit, void *bias)
{
    __typeof__(dwfl_module_nextcu) *next = dlsym(RTLD_NEXT, __func__);
    const char *after = getenv("STARVE_IN_LIBDW");
    if (after && !unit)
        allocations_left = strtol(after, NULL, 10);
    return next(module, unit, bias);
}

static void limit_address_space(rlim_t room)
{
    char pages[32];
    FILE *sizes = fopen("/proc/self/statm", "re");
    if (!sizes || !fgets(pages, sizeof(pages), sizes) || fclose(sizes))
        abort();
    rlim_t limit = strtoul(pages, NULL, 10) * (rlim_t)getpagesize() + room;
    setrlimit(RLIMIT_AS, &(struct rlimit){limit, limit});
}

typedef int main_function(int argc, char **argv, char **variables);
static main_function *real_main;

static int starved_main(int argc, char **argv, char **variables)
{
    const char *room = getenv("STARVE_ROOM");
    if (room)
        limit_address_space(strtoul(room, NULL, 10) * 1024);
    const char *after = getenv("STARVE_AFTER");
    allocations_left = after ? strtol(after, NULL, 10) : LONG_MAX;
    int status = real_main(argc, argv, variables);
    if (getenv("STARVE_NEVER"))
        fprintf(stderr, "\n%ld", LONG_MAX - allocations_left);
    return status;
}

int __libc_start_main(main_function *main, int argc, char **argv, void *init, void *fini, void *unload, void *stack)
{
    __typeof__(__libc_start_main) *start = dlsym(RTLD_NEXT, __func__);
    real_main = main;
    return start(starved_main, argc, argv, init, fini, unload, stack);
}
/* NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming) */
