/* How to get from a frame at one address to its caller: a row of DWARF's call frame information, which libdw reads. */
#pragma once

#include "symbols/architecture.h"
#include "symbols/elffile.h"

enum rule_kind {
    RULE_UNKNOWN,
    RULE_TABLE,
    RULE_OUTERMOST,
    RULE_GO,             /* the CFA's offset is the size of its frame */
    RULE_SWITCHES_STACK, /* only the frame pointer leads on */
};

/* An expression, if there is one. Else the CFA or a register, plus the offset. */
struct location {
    const Dwarf_Op *operations; /* they stay libdw's */
    int32_t offset;
    uint8_t operation_count;
    uint8_t base;   /* a register, or FROM_CFA */
    bool is_value;  /* and not where the value is stored */
    uint8_t target; /* the register that it restores */
};

#define FROM_CFA UINT8_MAX

struct rule {
    uint8_t kind;
    bool is_signal_frame; /* its caller was interrupted, and has made no call */
    bool keeps_frame_pointer;
    uint8_t saved_count; /* all other registers keep their values */
    struct location cfa;
    const struct location *saved;
};

/* With room for the registers */
struct whole_rule {
    struct rule head;
    struct location saved[MAX_REGISTERS];
};

/* A zeroed one is empty. */
struct rule_tables {
    Elf *elf;
    Dwarf_CFI *eh_frame;
    /* .debug_frame is read only if that lacks an address. */
    int descriptors[2];
    bool has_looked;
    Elf *debug_elf;
    Dwarf *dwarf;
};

/* The descriptors stay the caller's. The second may be -1. */
void rule_tables_init(struct rule_tables *tables, int descriptor, int debug_descriptor);
void rule_tables_deinit(struct rule_tables *tables);

/* Takes a zeroed rule, which stays unknown if the tables have none. */
void find_rule(struct rule_tables *tables, const struct architecture *machine, uint64_t address,
               struct whole_rule *rule);
