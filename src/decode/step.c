#include "decode/step.h"

#include "decode/flags.h"
#include "decode/locks.h"

#include <errno.h>
#include <string.h>

const char *vector_name(uint64_t vector)
{
    static const char *const names[] = {
        "HI", "TIMER", "NET_TX", "NET_RX", "BLOCK", "IRQ_POLL", "TASKLET", "SCHED", "HRTIMER", "RCU",
    };
    return vector < sizeof(names) / sizeof(*names) ? names[vector] : NULL;
}

uint64_t thread_key(int32_t tid, uint32_t cpu)
{
    return tid == 0 ? 1ULL << 32 | cpu : (uint32_t)tid;
}

static void decode_common_fields(struct step *step, const struct payload *payload)
{
    uint64_t value;
    if (step->tid == -1 && payload_number(payload, step->source->common_pid, &value))
        step->tid = (int32_t)value;
    if (payload_number(payload, step->source->common_flags, &value)) {
        step->softirq_flag = value & TRACE_FLAG_SOFTIRQ ? SOFTIRQ_FLAG_SET : SOFTIRQ_FLAG_CLEAR;
        step->context = value & TRACE_FLAGS_OF_CONTEXT;
    }
}

/* Leaves the name NULL for the exit of a handler and the end of a wait, which do not repeat it. */
static bool decode_name(const struct step *step, const struct payload *payload, const char **name, size_t *length)
{
    const struct family *family = step->source->family;
    switch (family->naming) {
    case NAMED_BY_PAYLOAD:
        return step->source->role == ROLE_EXIT || payload_text(payload, step->source->name, name, length);
    case NAMED_BY_VECTOR:
        *name = vector_name(step->subject);
        if (!*name)
            return false;
        break;
    case NAMED_BY_LOCK_TYPE:
        if (step->source->role == ROLE_EXIT)
            return true;
        *name = lock_type_name(step->detail);
        break;
    case NAMED_BY_FAMILY:
        *name = family->name;
        break;
    }
    return true;
}

static enum step_type paired_type(const struct source *source)
{
    if (source->family->kind == OFFCPU_LOCK)
        return source->role == ROLE_ENTRY ? STEP_LOCK_BEGIN : STEP_LOCK_END;
    return source->role == ROLE_ENTRY ? STEP_ENTRY : STEP_EXIT;
}

static int decode_interval_end(struct step *step, struct rows *rows, const struct payload *payload)
{
    const struct source *source = step->source;
    const struct family *family = source->family;
    const char *name = NULL;
    size_t length = 0;
    uint64_t detail = 0;
    bool has_detail = !source->detail.size || payload_number(payload, source->detail, &detail);
    step->detail = (uint32_t)detail;
    if (!has_detail || !decode_name(step, payload, &name, &length)) {
        step->type = STEP_BAD_PAYLOAD;
        return 0;
    }
    if (name) {
        step->row = family->naming == NAMED_BY_PAYLOAD ? rows_obtain(rows, family->kind, name, length)
                                                       : rows_obtain_constant(rows, family->kind, name);
        if (!step->row)
            return -ENOMEM;
    }

    if (family_is_pairable(family) && (source == family->entry || source == family->exit))
        step->type = paired_type(source);
    else if (family_is_pairable(family) && source->twin_of == family->entry)
        step->type = STEP_TWIN;
    else
        step->type = STEP_UNPAIRABLE;
    return 0;
}

static int decode_sample(struct step *step, const struct catalog *catalog, struct rows *rows,
                         const struct offcpu_record *record)
{
    if (record->event >= catalog->source_count)
        return 0;
    const struct source *source = step->source = &catalog->sources[record->event];
    step->cost = record->period ? record->period : source->default_cost;

    const struct payload payload = {record->payload, record->payload_size, catalog->big_endian};
    if (source == catalog->raise || source == catalog->release) {
        decode_common_fields(step, &payload);
        if (payload_number(&payload, source->subject, &step->subject))
            step->type = source == catalog->raise ? STEP_RAISE : STEP_LOCK_RELEASE;
        return 0;
    }

    /* irq_work has an entry but no exit that perf can sample. */
    bool bounds_interval = source->family && source->role != ROLE_RAISE &&
                           (source->family->kind == OFFCPU_SOFTIRQ || family_has_both_ends(source->family));
    if (!bounds_interval && source->role != ROLE_SCHED_SWITCH)
        return 0;

    decode_common_fields(step, &payload);
    if (!payload_number(&payload, source->subject, &step->subject))
        step->type = STEP_BAD_PAYLOAD;
    else if (bounds_interval)
        return decode_interval_end(step, rows, &payload);
    else
        step->type = STEP_SCHED_SWITCH;
    return 0;
}

int step_decode(struct step *step, const struct catalog *catalog, struct rows *rows, const struct offcpu_record *record,
                uint64_t ordinal)
{
    static const enum step_type types[] = {
        [OFFCPU_SAMPLE] = STEP_OTHER,      [OFFCPU_SWITCH_OUT] = STEP_SWITCH_OUT, [OFFCPU_SWITCH_IN] = STEP_SWITCH_IN,
        [OFFCPU_FORK] = STEP_THREAD_START, [OFFCPU_EXIT] = STEP_THREAD_END,       [OFFCPU_COMM] = STEP_COMM,
        [OFFCPU_LOST] = STEP_LOST,
    };
    *step = (struct step){
        .type = (size_t)record->type < sizeof(types) / sizeof(*types) ? types[record->type] : STEP_OTHER,
        .ordinal = ordinal,
        .place = record->place,
        .tid = record->place.tid,
        .comm = record->comm ? record->comm : "",
        .record = record,
    };
    return record->type == OFFCPU_SAMPLE ? decode_sample(step, catalog, rows, record) : 0;
}
