/* The build ID of an ELF file of this machine. `record` must build without elfutils. */
#pragma once

#include <stdbool.h>

/* In hexadecimal. The kernel records 20 bytes at most. */
struct build_id {
    char text[2 * 20 + 1];
};

/* Returns false if it is no ELF file. The text is empty if it has no ID. */
bool read_build_id(int descriptor, struct build_id *id);
