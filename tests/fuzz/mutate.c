/*
 * Usage: mutate binary|jit_map|perf_data|names ROUNDS FILE...
 * Gives a target seeded cuts and corruptions of each file. It fails by a crash, a sanitizer's report, a descriptor
 * that stays open, or too much time or memory.
 */
#include "os/files.h"
#include "symbols/elffile.h"
#include "targets.h"

#include <err.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#define SECONDS_PER_ROUND 20
#define MAX_MEMORY_KB (1 << 20)

static const struct {
    const char *name;
    void (*run)(int descriptor);
} targets[] = {
    {"binary", fuzz_binary}, {"jit_map", fuzz_jit_map}, {"perf_data", fuzz_perf_data}, {"names", fuzz_names}};

static unsigned short seed[3] = {1, 2, 3};

static size_t below(size_t limit)
{
    return (size_t)nrand48(seed) % limit;
}

/* Most of a binary is never read, so the damage goes where the tables are. */
static struct perf_section choose_place(Elf *elf, size_t size)
{
    static const char *const tables[] = {".eh_frame", ".eh_frame_hdr",     ".debug_frame", ".symtab",
                                         ".dynsym",   ".rela.plt",         ".gopclntab",   ".gopclntab",
                                         ".shstrtab", ".note.gnu.build-id"};
    GElf_Shdr header;
    struct perf_section place = {0, size};
    if (find_section(elf, tables[below(sizeof(tables) / sizeof(*tables))], &header) && header.sh_size)
        place = (struct perf_section){header.sh_offset, header.sh_size};
    size_t edge = place.size < 2048 ? place.size : (size_t)64 << below(6);
    return below(3) ? place : (struct perf_section){below(2) ? place.offset : place.offset + place.size - edge, edge};
}

static void damage(int copy, Elf *elf, size_t size)
{
    if (!below(8) && !ftruncate(copy, (off_t)below(size)))
        return;
    const struct perf_section place = choose_place(elf, size);
    for (size_t count = 1 + below(4) + (below(2) ? place.size / 500 : 0); count; count--) {
        const uint64_t values[] = {0, UINT64_MAX, INT32_MAX, below(256), (uint64_t)jrand48(seed)};
        if (pwrite(copy, &values[below(5)], 1 << below(4), (off_t)(place.offset + below(place.size))) < 0)
            err(EXIT_FAILURE, "pwrite");
    }
}

static void run(void (*target)(int descriptor), const char *path, long rounds)
{
    struct elf_file file = elf_file_open(open(path, O_RDONLY | O_CLOEXEC));
    struct array bytes = {0};
    if (!load_at(file.descriptor, &bytes, (uint64_t)lseek(file.descriptor, 0, SEEK_END), 0) || !bytes.count)
        errx(EXIT_FAILURE, "%s cannot be read.", path);
    for (long round = 0; round <= rounds; round++) {
        int copy = file_of_bytes(bytes.items, bytes.count);
        if (round)
            damage(copy, file.elf, bytes.count);
        alarm(SECONDS_PER_ROUND);
        target(copy);
        int lowest_free = dup(copy);
        struct rusage usage;
        getrusage(RUSAGE_SELF, &usage);
        if (lowest_free != copy + 1 || usage.ru_maxrss > MAX_MEMORY_KB)
            errx(EXIT_FAILURE, "%s, round %ld: descriptor %d is free, and %ld kB were used.", path, round, lowest_free,
                 usage.ru_maxrss);
        close(lowest_free);
        close(copy);
    }
    array_deinit(&bytes);
    elf_file_close(&file);
}

int main(int argc, char **argv)
{
    closefrom(STDERR_FILENO + 1);
    for (size_t i = 0; argc > 3 && i < sizeof(targets) / sizeof(*targets); i++) {
        if (strcmp(argv[1], targets[i].name) != 0)
            continue;
        for (int file = 3; file < argc; file++)
            run(targets[i].run, argv[file], strtol(argv[2], NULL, 10));
        return EXIT_SUCCESS;
    }
    errx(2, "Usage: mutate binary|jit_map|perf_data|names ROUNDS FILE...");
}
