/* Finds the file that a process had mapped, and its debug file. It takes only one that is surely the right one. */
#pragma once

#include "os/arguments.h"
#include "symbols/elffile.h"
#include "symbols/places.h"
#include "symbols/recordednames.h"

/* A zeroed one is for a recording that is under way on this machine. */
struct search {
    const char *sysroot;            /* or NULL */
    struct arguments debug_folders; /* the user's, and perf's caches */
    bool is_of_other_kernel;
    time_t recording_end;               /* 0 while it is under way */
    const struct recorded_names *names; /* or NULL */
};

#define MAX_RELATIVES 8

/* A process, and then its ancestors. If it has ended, one of those probably shares its root. */
struct relatives {
    int32_t pids[MAX_RELATIVES];
    size_t count;
};

/* The roots that its files may be below, the likeliest first. */
void list_roots(const struct search *search, const struct relatives *relatives, struct arguments *roots);

/* `mapped_at` is in nanoseconds since 1970. A file without a build ID must be no newer. */
struct elf_file find_binary(const struct search *search, const struct arguments *roots, const struct mapping *mapping,
                            uint64_t mapped_at);

/* What a binary, or a debug file, says about the file that goes with it. */
struct debug_link {
    const char *folder; /* of the binary */
    const char *name;   /* may be NULL if there is an ID */
    struct build_id id;
    uint32_t checksum; /* counts only without an ID */
};

struct elf_file find_debug_file(const struct search *search, const struct arguments *roots,
                                const struct debug_link *link);
struct elf_file find_debug_file_of(const struct search *search, const struct arguments *roots, const char *path,
                                   const struct elf_file *binary);
