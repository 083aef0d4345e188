/*
 * A binary's functions, by its symbol tables. Their names stay in the file until they are needed, since those of a
 * large C++ program take tens of megabytes.
 */
#pragma once

#include "base/table.h"
#include "symbols/elffile.h"

/* The longest name. A longer one is cut. */
#define MAX_NAME_SIZE 4096

struct function {
    uint64_t address;
    uint64_t size;
    char *name;
    char *demangled;   /* on first use */
    uint32_t named_in; /* as for a binary */
};

/* Adds one to a table by address, with its name from a file. Returns NULL if that cannot be read. */
struct function *load_function(struct table *functions, uint64_t address, uint64_t size, int descriptor,
                               uint64_t name_offset, const char *ending);
void free_functions(struct table *functions);

enum name_source {
    SOURCE_SYMBOLS,
    SOURCE_DYNAMIC_SYMBOLS,
    SOURCE_PLT,
    SOURCE_COUNT,
};

/* A zeroed one is empty. */
struct functions {
    struct array symbols; /* by address */
    struct {
        int descriptor;
        struct perf_section strings;
    } sources[SOURCE_COUNT];
    bool owns_symbols; /* their file is a decompressed copy */
    struct table named;
};

/* The descriptors stay the caller's. The second may be -1. */
void functions_init(struct functions *functions, int descriptor, int debug_descriptor);
void functions_deinit(struct functions *functions);

/* NULL unless a symbol covers the address. */
struct function *functions_find(struct functions *functions, uint64_t address);
