/* The fields of a record, whose layout its event declares. */
#pragma once

#include "offcpu.h"
#include "perfdata/recording.h"

/* The pointers lead into the record, and need not be aligned. A field that the event lacks is zeroed. */
struct stored_sample {
    const struct stored_event *event;
    struct offcpu_place place;
    uint64_t address;
    uint64_t period;
    uint64_t cgroup;
    struct bytes chain; /* its addresses, with the markers of context */
    struct bytes payload;
    struct bytes registers; /* their ABI, and then their values */
    struct bytes dump;
    bool is_dump_short; /* the kernel could read no more of the stack */

    /* All that is neither the chain, nor registers, nor the dump */
    struct bytes before_chain;
    struct bytes before_registers;
    struct bytes after_dump;
    struct bytes end;
};

/* Both return false if the record is of no known event, or too short for its fields. */
bool read_sample(const struct recording *recording, const struct stored_record *record, struct stored_sample *sample);
/* For any other record of the kernel. */
bool read_place(const struct recording *recording, const struct stored_record *record, struct offcpu_place *place);

/* Copies the addresses that follow one marker, such as PERF_CONTEXT_USER. Returns their number. */
size_t copy_chain_part(struct bytes chain, uint64_t context, uint64_t *frames, size_t max_count);
