/* An ELF file that may be malformed, or shrink while it is open. So it is read and never mapped. */
#pragma once

#include "perfdata/buildid.h"

#include <elfutils/libdwelf.h>

/* A larger table of symbols or of unwinding rules is left unread. */
#define MAX_TABLE_SIZE (256 << 20)

struct elf_file {
    int descriptor;
    Elf *elf; /* NULL if it is none, or was not found */
    struct build_id id;
};

/* Takes over the descriptor, which may be -1. */
struct elf_file elf_file_open(int descriptor);
/* Frees what libelf has read, and returns the descriptor. */
int elf_file_release(struct elf_file *file);
void elf_file_close(struct elf_file *file);

/* NULL if the descriptor is -1, or no ELF file. End it with elf_end(). */
Elf *begin_elf(int descriptor);
/* Only one that has content. `header` may be NULL. */
Elf_Scn *find_section(Elf *elf, const char *name, GElf_Shdr *header);

/* The CRC-32 of all of a file, as .gnu_debuglink has it. */
uint32_t checksum_of_file(int descriptor);

/* Of the running kernel */
struct build_id kernel_build_id(void);
