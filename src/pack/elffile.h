/* What an ELF file says about the other files that go with it. */
#pragma once

#include "os/arguments.h"
#include "record/buildid.h"

#include <elfutils/libdwelf.h>

struct elf_file {
    int descriptor;
    Elf *elf;           /* NULL if it is none, or was not found */
    struct build_id id; /* at most 20 bytes of it, as a recording has */
};

/* Takes over the descriptor, which may be -1. */
struct elf_file elf_file_open(int descriptor);
void elf_file_close(struct elf_file *file);

bool elf_file_has_section(const struct elf_file *file, const char *name);

/* A zeroed one is empty. */
struct dwarf_links {
    struct arguments shared_name; /* of the file that dwz has made, if any */
    struct build_id shared_id;
    struct arguments units; /* of split DWARF: each one's folder, and then its name */
};

void elf_file_find_links(const struct elf_file *file, struct dwarf_links *links);
void dwarf_links_deinit(struct dwarf_links *links);
