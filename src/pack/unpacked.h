/* Unpacks a pack, which is untrusted: it may hold only plain files, and only below its own folder. */
#pragma once

#include "pack/scratch.h"

/* A zeroed one is closed. */
struct unpacked {
    struct scratch folder;
    char recording[PATH_MAX];
    char kallsyms[PATH_MAX]; /* empty if it has none */
    char sysroot[PATH_MAX];
    char debug_path[PATH_MAX];
    char jit_maps[PATH_MAX];
};

/* Whether these first bytes, once they are decompressed, are those of a tar archive. */
bool starts_as_pack(const char *bytes, size_t size);

/* Takes a regular file. Nothing is written unless all of it is fit. It has to be closed after a failure too. */
bool unpacked_open(struct unpacked *unpacked, int descriptor, struct failure *failure);
void unpacked_close(struct unpacked *unpacked);

static inline bool unpacked_is_open(const struct unpacked *unpacked)
{
    return unpacked->folder.remover;
}
