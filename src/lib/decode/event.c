#include "decode/event.h"

#include "decode/taskstate.h"
#include "decode/tracking.h"
#include "model/locks.h"

#include <errno.h>
#include <string.h>

static inline void decode_common_fields(struct event *event, const struct payload *payload)
{
    uint64_t value;
    if (payload_number(payload, event->info->common_pid, &value))
        event->kernel_tid = (int32_t)value;
    if (payload_number(payload, event->info->common_flags, &value)) {
        event->softirq_flag = value & TRACE_FLAG_SOFTIRQ ? SOFTIRQ_FLAG_SET : SOFTIRQ_FLAG_CLEAR;
        event->context = value & TRACE_FLAGS_OF_CONTEXT;
    }
}

/* Leaves the name NULL for the exit of a handler and the end of a wait, which do not repeat it. */
static bool decode_name(const struct event *event, const struct payload *payload, const char **name, size_t *length)
{
    const struct family *family = event->info->family;
    switch (family->naming) {
    case NAMED_BY_PAYLOAD:
        return event->info->role == ROLE_EXIT || payload_text(payload, event->info->name, name, length);
    case NAMED_BY_VECTOR:
        *name = vector_name(event->subject);
        if (!*name)
            return false;
        break;
    case NAMED_BY_LOCK_TYPE:
        if (event->info->role == ROLE_EXIT)
            return true;
        *name = lock_type_name(event->detail);
        break;
    case NAMED_BY_FAMILY:
        *name = family->name;
        break;
    }
    return true;
}

static enum event_type paired_type(const struct event_info *info)
{
    if (info->family->kind == OFFCPU_LOCK)
        return info->role == ROLE_ENTRY ? EVENT_LOCK_BEGIN : EVENT_LOCK_END;
    return info->role == ROLE_ENTRY ? EVENT_ENTRY : EVENT_EXIT;
}

static int decode_interval_end(struct event *event, struct rows *rows, const struct payload *payload)
{
    const struct event_info *info = event->info;
    const struct family *family = info->family;
    const char *name = NULL;
    size_t length = 0;
    uint64_t detail = 0;
    bool has_detail = !info->detail.size || payload_number(payload, info->detail, &detail);
    event->detail = (uint32_t)detail;
    if (!has_detail || !decode_name(event, payload, &name, &length)) {
        event->type = EVENT_BAD_PAYLOAD;
        return 0;
    }
    if (name) {
        event->row = family->naming == NAMED_BY_PAYLOAD ? rows_obtain(rows, family->kind, name, length)
                                                        : rows_obtain_constant(rows, family->kind, name);
        if (!event->row)
            return -ENOMEM;
    }

    if (family_is_pairable(family) && (info == family->entry || info == family->exit))
        event->type = paired_type(info);
    else if (family_is_pairable(family) && info->calibrates == family->entry)
        event->type = EVENT_CALIBRATION;
    else
        event->type = EVENT_UNPAIRABLE;
    return 0;
}

static void decode_switch(struct event *event, const struct payload *payload)
{
    uint64_t state;
    event->type = EVENT_SCHED_SWITCH;
    event->detail = payload_number(payload, event->info->detail, &state) ? (uint32_t)state : UNKNOWN_TASK_STATE;
}

static int decode_sample(struct event *event, const struct catalog *catalog, struct rows *rows,
                         const struct offcpu_record *record)
{
    if (record->event >= catalog->info_count)
        return 0;
    const struct event_info *info = event->info = &catalog->infos[record->event];
    event->cost = record->period ? record->period : info->default_cost;

    if (info->own) {
        event->type = EVENT_OWN;
        return 0;
    }

    const struct payload payload = {record->payload, record->payload_size, catalog->big_endian};
    if (info->role == ROLE_WAKEUP) {
        event->type = EVENT_WAKEUP;
        if (info == catalog->wakeup)
            payload_number(&payload, info->subject, &event->subject);
        return 0;
    }
    if (info == catalog->raise || info == catalog->release) {
        decode_common_fields(event, &payload);
        if (payload_number(&payload, info->subject, &event->subject))
            event->type = info == catalog->raise ? EVENT_RAISE : EVENT_LOCK_RELEASE;
        return 0;
    }

    /* irq_work has an entry but no exit that perf can sample. */
    bool bounds_interval = info->family && info->role != ROLE_RAISE &&
                           (info->family->kind == OFFCPU_SOFTIRQ || family_has_both_ends(info->family));
    if (!bounds_interval && info->role != ROLE_SCHED_SWITCH)
        return 0;

    decode_common_fields(event, &payload);
    if (!payload_number(&payload, info->subject, &event->subject))
        event->type = EVENT_BAD_PAYLOAD;
    else if (bounds_interval)
        return decode_interval_end(event, rows, &payload);
    else
        decode_switch(event, &payload);
    return 0;
}

int event_decode(struct event *event, const struct catalog *catalog, struct rows *rows, struct threads *threads,
                 const struct offcpu_record *record)
{
    static const enum event_type types[] = {
        [OFFCPU_SAMPLE] = EVENT_OTHER,        [OFFCPU_SWITCH_OUT] = EVENT_SWITCH_OUT,
        [OFFCPU_SWITCH_IN] = EVENT_SWITCH_IN, [OFFCPU_FORK] = EVENT_THREAD_START,
        [OFFCPU_EXIT] = EVENT_THREAD_END,     [OFFCPU_COMM] = EVENT_COMM,
        [OFFCPU_LOST] = EVENT_LOST,
    };
    *event = (struct event){
        .type = (size_t)record->type < sizeof(types) / sizeof(*types) ? types[record->type] : EVENT_OTHER,
        .place = record->place,
        .tid = record->place.tid,
        .record = record,
    };
    if (record->type == OFFCPU_SAMPLE && decode_sample(event, catalog, rows, record))
        return -ENOMEM;
    return track_event(threads, event);
}
