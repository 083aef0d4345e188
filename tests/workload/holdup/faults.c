/* Page faults on a mapped file, which go on for as long as it does not fit into memory. */
#include "holdup.h"

#include <err.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static OWN_FRAME void read_at_random(const volatile char *bytes, size_t size, long long ns)
{
    unsigned seed = 0;
    /* However slow the disk is, over a third of the pages come in. */
    long long reads_left = (long long)size / getpagesize() / 2;
    for (long long end = now() + ns; reads_left-- > 0 || now() < end;)
        (void)bytes[(size_t)rand_r(&seed) % size];
}

void faults(const char *path, long long ns)
{
    set_name("reader");
    int file = open(path, O_RDONLY | O_CLOEXEC);
    size_t size = (size_t)lseek(file, 0, SEEK_END);
    char *bytes = mmap(NULL, size, PROT_READ, MAP_PRIVATE, file, 0);
    if (bytes == MAP_FAILED)
        err(1, "%s", path);
    /* Pages that are cached already count against another cgroup. */
    posix_fadvise(file, 0, 0, POSIX_FADV_DONTNEED);
    /* Without read-ahead, each fault waits for its own page. */
    madvise(bytes, size, MADV_RANDOM);

    long long start_time = now();
    long long before = sleep_clock();
    read_at_random(bytes, size, ns);
    print_figure("sleep_ns", sleep_clock() - before);
    print_figure("wall_ns", now() - start_time);
}
