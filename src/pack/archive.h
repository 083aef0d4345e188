/* Writes the files of a pack. */
#pragma once

#include "base/texts.h"
#include "os/errors.h"
#include "pack/layout.h"
#include "pack/seal.h"

struct pack_archive {
    struct archive *archive;
    struct sealer sealer;
    struct pack_size size;
    struct texts texts;
    struct table names;
    struct failure failure; /* from the first one on, nothing is written */
};

/* It has to be closed after a failure too. */
void pack_archive_open(struct pack_archive *pack, int descriptor);
/* Returns false if anything has failed. */
bool pack_archive_close(struct pack_archive *pack);

bool pack_archive_has(struct pack_archive *pack, const char *name);
/* These return false if the name is taken or not safe, and after a failure. */
bool pack_archive_add_file(struct pack_archive *pack, const char *name, int descriptor);
bool pack_archive_add_text(struct pack_archive *pack, const char *name, const char *text, size_t size);
