/* One frame of a stack that is being unwound, and the steps to its caller. They read nothing but the dump. */
#pragma once

#include "perfdata/samplestack.h"
#include "symbols/binary.h"
#include "symbols/space.h"

/* Where an address lies. */
struct code_place {
    uint64_t address; /* a caller's is in its call */
    bool is_mapped;
    struct binary *binary;  /* NULL for generated code */
    struct code_site *site; /* NULL unless the binary can be read */
};

struct dump {
    const struct architecture *machine;
    const struct sample_stack *stack;
    uint64_t start;
    uint64_t signature_bits; /* of arm64's pointer authentication */
    const struct space *space;
    uint64_t time;
};

struct frame {
    uint64_t registers[MAX_REGISTERS];
    bool is_caller; /* and not where the thread was interrupted */
};

/* Each step leaves the frame as it was if it fails. */
enum step {
    STEP_FAILED,
    STEP_TAKEN,
    STEP_AT_END,
};

struct code_place locate_code(const struct dump *dump, uint64_t address);

static inline const struct rule *rule_at(const struct code_place *place)
{
    static const struct rule unknown = {.kind = RULE_UNKNOWN};
    return place->site ? &place->site->rule : &unknown;
}

static inline bool read_word(const struct dump *dump, uint64_t address, uint64_t *word)
{
    struct bytes bytes = bytes_of(dump->stack->bytes, dump->stack->size);
    bytes_take(&bytes, address - dump->start);
    *word = dump->machine->word_size == WORD_SIZE ? bytes_u64(&bytes) : bytes_u32(&bytes);
    return !bytes.has_overrun;
}

/* steps.c */
enum step step_by_table(const struct dump *dump, const struct rule *rule, struct frame *frame);
enum step step_by_go_table(const struct dump *dump, const struct rule *rule, struct frame *frame);
enum step step_by_frame_pointer(const struct dump *dump, struct frame *frame);

/* newthread.c. It takes a sample's first frame, with the register in which system calls return. */
#define RESULT_REGISTER 0
bool is_new_thread(const struct dump *dump, const struct code_place *place, const struct frame *frame);

/* For code without a rule, in x86frames.c and arm64frames.c */
enum step step_over_x86_code(const struct dump *dump, const struct code_place *place, struct frame *frame);
enum step step_over_arm64_code(const struct dump *dump, struct frame *frame);
uint64_t arm64_signature_bits(uint64_t addresses);
