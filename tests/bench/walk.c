/* walk FILE: counts the records of a perf.data file by their sizes. No reader can be faster. */
#include <err.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>

/* In the file's header, as words */
#define DATA_OFFSET 5
#define DATA_SIZE 6

int main(int argc, char **argv)
{
    int file = argc == 2 ? open(argv[1], O_RDONLY) : -1;
    struct stat status;
    if (file < 0 || fstat(file, &status))
        errx(2, "usage: walk FILE");
    const uint64_t *header = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, file, 0);
    if (header == MAP_FAILED)
        err(1, "%s", argv[1]);

    size_t count = 0;
    const char *record = (const char *)header + header[DATA_OFFSET];
    for (const char *end = record + header[DATA_SIZE]; record < end; count++) {
        uint16_t size = ((const struct perf_event_header *)record)->size;
        if (!size)
            errx(1, "%s is damaged", argv[1]);
        record += size;
    }
    printf("%zu\n", count);
    return 0;
}
