/* The other files that an ELF file's DWARF refers to. */
#pragma once

#include "os/arguments.h"
#include "perfdata/buildid.h"

#include <libelf.h>

/* A zeroed one is empty. */
struct dwarf_links {
    struct arguments shared_name; /* of the file that dwz has made, if any */
    struct build_id shared_id;
    struct arguments units; /* of split DWARF: each one's folder, and then its name */
};

void find_dwarf_links(Elf *elf, struct dwarf_links *links);
void dwarf_links_deinit(struct dwarf_links *links);
