#include "trace/raises.h"

#define VECTOR_LIMIT 16

struct pending {
    uint64_t ordinal; /* 0 if the vector is not raised */
    uint64_t time;
    bool has_origin;
    int32_t caller; /* the thread whose own call raised it, or 0 */
};

struct cpu_raises {
    uint64_t key;
    struct pending pending[VECTOR_LIMIT];
    struct pending running;
};

static void on_raise(const struct raises *raises, struct cpu_raises *cpu, const struct event *event, enum watch watch)
{
    /* Without switches, an unrecorded thread may have answered the earlier raise. */
    struct pending *pending = &cpu->pending[event->subject];
    if (pending->ordinal <= raises->last_loss || watch == WATCH_THREADS)
        *pending = (struct pending){.ordinal = event->ordinal, .time = event->place.time};
    if (pending->caller || event->softirq_flag == SOFTIRQ_FLAG_UNKNOWN)
        return;

    bool is_follow_up = event->context == TRACE_FLAG_SOFTIRQ;
    pending->has_origin = !is_follow_up || cpu->running.has_origin;
    if (is_follow_up)
        pending->caller = cpu->running.caller;
    else if (!event->context)
        pending->caller = event->tid;
}

static struct raise on_entry(const struct raises *raises, struct cpu_raises *cpu, const struct event *event)
{
    struct pending *pending = &cpu->pending[event->subject];
    bool is_known = pending->ordinal > raises->last_loss && pending->time <= event->place.time;
    cpu->running = is_known ? *pending : (struct pending){0};
    pending->ordinal = 0;

    enum softirq_origin origin = event->tid && cpu->running.caller == event->tid ? ORIGIN_OWN_CALL : ORIGIN_INTERRUPT;
    return (struct raise){is_known, cpu->running.time, cpu->running.has_origin ? origin : ORIGIN_UNKNOWN};
}

struct raise raises_event(struct raises *raises, const struct event *event, enum watch watch)
{
    if (event->type == EVENT_LOST || event->type == EVENT_BAD_PAYLOAD)
        raises->last_loss = event->ordinal;
    if (event->place.cpu == OFFCPU_UNKNOWN_CPU)
        return (struct raise){0};
    const uint64_t key = event->place.cpu;

    bool leaves_cpu =
        event->type == EVENT_SWITCH_OUT || event->type == EVENT_SCHED_SWITCH || event->type == EVENT_THREAD_END;
    if (leaves_cpu && watch != WATCH_WHOLE_CPUS)
        table_remove(&raises->cpus, &key);

    bool is_entry = event->type == EVENT_ENTRY && event->row->kind == OFFCPU_SOFTIRQ;
    if ((event->type != EVENT_RAISE && !is_entry) || event->subject >= VECTOR_LIMIT)
        return (struct raise){0};
    struct cpu_raises *cpu = TABLE_OBTAIN(&raises->cpus, struct cpu_raises, &key);
    raises->out_of_memory |= !cpu;
    if (cpu && is_entry)
        return on_entry(raises, cpu, event);
    if (cpu)
        on_raise(raises, cpu, event, watch);
    return (struct raise){0};
}
