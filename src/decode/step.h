/* A record, decoded to what it means for the later stages. */
#ifndef OFFCPU_DECODE_STEP_H
#define OFFCPU_DECODE_STEP_H

#include "decode/catalog.h"
#include "decode/rows.h"

enum step_type {
    STEP_OTHER,
    STEP_ENTRY,
    STEP_EXIT,
    STEP_TWIN,       /* of the STEP_ENTRY just before or after it */
    STEP_UNPAIRABLE, /* an entry or exit that is thinned, or of an event that was not chosen */
    STEP_RAISE,
    STEP_LOCK_BEGIN,
    STEP_LOCK_END,
    STEP_LOCK_RELEASE,
    STEP_BAD_PAYLOAD,
    STEP_SCHED_SWITCH,
    STEP_SWITCH_OUT,
    STEP_SWITCH_IN,
    STEP_THREAD_START,
    STEP_THREAD_END,
    STEP_COMM,
    STEP_LOST,
};

enum softirq_flag {
    SOFTIRQ_FLAG_UNKNOWN,
    SOFTIRQ_FLAG_CLEAR,
    SOFTIRQ_FLAG_SET,
};

struct step {
    enum step_type type;
    uint64_t ordinal;                   /* the record's position; the same in both passes */
    struct offcpu_place place;          /* as recorded: the tid of a reaped thread is -1 */
    int32_t tid;                        /* also for a reaped thread, if the payload has it */
    const char *comm;                   /* valid while the record is */
    const struct offcpu_record *record; /* likewise */

    /* Samples only */
    const struct source *source;
    uint64_t cost;
    uint64_t subject;
    uint32_t detail; /* a lock's flags, or a return value */
    uint8_t context; /* TRACE_FLAGS_OF_CONTEXT, if the softirq flag is known */
    enum softirq_flag softirq_flag;
    struct offcpu_row *row; /* NULL if the sample does not name its interval */
};

int step_decode(struct step *step, const struct catalog *catalog, struct rows *rows, const struct offcpu_record *record,
                uint64_t ordinal);

/* NULL if the vector is out of range. */
const char *vector_name(uint64_t vector);

/* Each CPU's idle task has tid 0. */
uint64_t thread_key(int32_t tid, uint32_t cpu);

#endif
