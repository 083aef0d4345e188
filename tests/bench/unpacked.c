/* unpacked FILE: prints how many bytes a perf.data file would have without compression. */
#include "perfdata/walk.h"

#include <err.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>

static bool add_size(void *total, const struct stored_record *record)
{
    *(uint64_t *)total += record->size;
    return true;
}

int main(int argc, char **argv)
{
    int descriptor = argc == 2 ? open(argv[1], O_RDONLY) : -1;
    struct perf_file file;
    struct stat status;
    if (descriptor < 0 || fstat(descriptor, &status) || !perf_file_init(&file, descriptor))
        errx(2, "usage: unpacked FILE");
    uint64_t total = (uint64_t)status.st_size - file.header.data.size;
    if (walk_records(&file, file.header.data, add_size, &total) != WALK_IS_WHOLE)
        errx(1, "%s is damaged", argv[1]);
    printf("%" PRIu64 "\n", total);
    return 0;
}
