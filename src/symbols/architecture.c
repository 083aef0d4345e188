#include "symbols/architecture.h"

#include <fnmatch.h>
#include <linux/perf_event.h>
#include <string.h>

static const struct architecture x86_64 = {
    EM_X86_64, 8, 7, 6, 16, 16, {0, 3, 2, 1, 4, 5, 6, 7, 16, 17, 18, 19, 20, 21, 22, 23, 8}};
static const struct architecture x86_32 = {EM_386, 4, 4, 5, 8, 8, {0, 2, 3, 1, 7, 6, 4, 5, 8}};
static const struct architecture arm64 = {EM_AARCH64, 8, 31, 29, 30, 32, {0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10,
                                                                          11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21,
                                                                          22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32}};

const struct architecture *architecture_of_elf(const GElf_Ehdr *header)
{
    if (header->e_ident[EI_DATA] != ELFDATA2LSB)
        return NULL;
    if (header->e_ident[EI_CLASS] == ELFCLASS32)
        return header->e_machine == EM_386 ? &x86_32 : NULL;
    return header->e_machine == EM_X86_64 ? &x86_64 : header->e_machine == EM_AARCH64 ? &arm64 : NULL;
}

const struct architecture *architecture_of_sample(const char *name, uint64_t abi)
{
    if (abi == PERF_SAMPLE_REGS_ABI_64)
        return strcmp(name, "x86_64") == 0 ? &x86_64 : strcmp(name, "aarch64") == 0 ? &arm64 : NULL;
    return abi == PERF_SAMPLE_REGS_ABI_32 && (strcmp(name, "x86_64") == 0 || fnmatch("i?86", name, 0) == 0) ? &x86_32
                                                                                                            : NULL;
}
