/* The sorts of CPU whose stacks can be unwound. Registers go by DWARF's numbers. */
#pragma once

#include <gelf.h>
#include <stdint.h>

#define MAX_REGISTERS 33

struct architecture {
    uint16_t elf_machine;
    uint8_t word_size;
    uint8_t stack_pointer;
    uint8_t frame_pointer;
    uint8_t return_address;
    uint8_t program_counter; /* the last register */
    uint8_t perf_numbers[MAX_REGISTERS];
};

/* Both return NULL for any other. `name` is uname's, and `abi` that of a sample's registers. */
const struct architecture *architecture_of_elf(const GElf_Ehdr *header);
const struct architecture *architecture_of_sample(const char *name, uint64_t abi);
