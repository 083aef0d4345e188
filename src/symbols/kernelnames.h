/*
 * Collects the symbols of the kernel addresses that a recording has. Code comes and goes while it runs: the kernel
 * announces BPF programs, and the list is read anew when the modules have changed. A seccomp filter has no name.
 */
#pragma once

#include "base/texts.h"
#include "perfdata/walk.h"
#include "symbols/kernelsymbols.h"
#include "symbols/space.h"

/* Set the first, and zero the rest. */
struct kernel_names {
    const struct kernel_symbols *symbols;

    struct kernel_symbols newer; /* once the modules have changed */
    uint64_t modules_hash;
    struct space programs;
    struct texts texts;
    struct table used;
    struct table awaited; /* addresses in modules, or in no known code */
    uint64_t recent[4096];
    bool is_outdated;
    struct array text;
    bool out_of_memory;
};

/* Call it soon after the symbols were read. It lists the BPF programs, if it may. */
void kernel_names_start(struct kernel_names *names, bool keeps_history);
void kernel_names_deinit(struct kernel_names *names);

/* Takes a PERF_RECORD_KSYMBOL. */
void kernel_names_announce(struct kernel_names *names, const struct stored_record *record, uint64_t time);
void kernel_names_add_frames(struct kernel_names *names, const uint64_t *frames, size_t count, uint64_t time);
/* For any word that may be the address of one of the kernel's own variables, as that of a lock is. */
void kernel_names_add_word(struct kernel_names *names, uint64_t word);

/* Brings `text` up to date, in the form of /proc/kallsyms. Returns false when memory has run out. */
bool kernel_names_flush(struct kernel_names *names);
