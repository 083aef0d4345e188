/*
 * One file of code. It stays open, so that it outlives its container or an upgrade of its package. Its tables are read
 * when the first frame needs them. A file that has changed by then, or is malformed, has no rules and no names.
 */
#pragma once

#include "symbols/functions.h"
#include "symbols/gotable.h"
#include "symbols/rules.h"

#include <sys/stat.h>

struct segment {
    uint64_t address;
    uint64_t offset;
    uint64_t size;
    bool is_code;
};

struct binary {
    uint64_t number; /* from 1 */
    char *path;      /* as its processes know it */
    struct build_id id;
    int descriptor;       /* -1 if it was not found */
    int debug_descriptor; /* -1 likewise */
    struct stat status;   /* when it was opened */
    const struct architecture *machine;
    struct array segments; /* empty unless it is an ELF file */
    uint64_t entry;
    bool is_program;

    bool has_tables;
    struct rule_tables rules;
    struct functions functions;
    struct go_table go;
    struct table sites;

    int32_t latest_pid; /* that has mapped it */
    bool is_in_use;     /* for a sweep */
    uint32_t named_in;  /* the latest part of the names that has it, from 1 */
    /* Of a file without a build ID, once it is named */
    uint32_t checksum;
    uint64_t checked_size;
};

/* What is known about one address of a binary's own. */
struct code_site {
    uint64_t address;
    struct function *function; /* or NULL */
    uint32_t named_in;
    struct rule rule; /* its saved registers follow */
};

/* Takes over both files. The second may be missing. */
void binary_attach(struct binary *binary, struct elf_file *file, struct elf_file *debug_file);
void binary_free(struct binary *binary);

bool binary_is_unchanged(const struct binary *binary);
/* Both return false outside its segments. */
bool binary_address_at(const struct binary *binary, uint64_t offset, uint64_t *address);
bool binary_offset_of(const struct binary *binary, uint64_t address, uint64_t *offset);
/* Zeros where it has none. */
void binary_read_code(const struct binary *binary, uint64_t address, void *bytes, size_t size);

/* Valid until binary_forget_sites(). NULL when out of memory. */
struct code_site *binary_site(struct binary *binary, uint64_t address);
void binary_forget_sites(struct binary *binary);
