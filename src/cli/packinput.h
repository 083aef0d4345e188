/* Lets `report`, `open` and `convert` take a pack in place of a recording. */
#pragma once

#include "pack/unpacked.h"
#include "passes.h"

/* Unpacks the file if it is a pack; else `pack` stays closed. Prints the error and returns false on failure. */
bool open_if_pack(const char *path, struct unpacked *pack);

struct debug_path {
    char text[2 * PATH_MAX];
};

/* Points the options into the pack. The user's own sysroot and kernel symbols win, and their debug folders are added.
 */
void use_pack(const struct unpacked *pack, struct pass_options *options, struct debug_path *room);
