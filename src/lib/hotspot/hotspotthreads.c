#include "hotspot/hotspotthreads.h"

#include <stdlib.h>

/* At each switch-in, hotspot searches a thread's events backwards for the latest stack. Keep that search short. */
#define LABEL_DUE_AFTER_EVENTS 192
#define LABEL_OVERDUE_AFTER_EVENTS 255

struct pending_time {
    struct pending_time *next;
    struct label label;
    uint32_t cpu;
    uint64_t ns;
};

struct thread_id {
    int32_t pid;
    int32_t tid;
};

struct hotspot_thread {
    struct thread_id key;
    uint32_t cpu;
    bool is_known; /* hotspot ignores a thread's switches until it has seen its start or a sample */

    bool is_blocked; /* from the real sched_switch sample to the real switch-in */
    uint64_t blocked_since;
    bool is_waiting;     /* from the real switch-out */
    bool has_wait_stack; /* from the sched_switch that hotspot knows, for this wait */
    uint64_t waiting_since;
    uint32_t waiting_cpu;

    struct label real_label;
    struct label latest_label;
    bool has_label;
    unsigned events_since_label;

    struct pending_time *first_pending;
    struct pending_time *last_pending;
    uint64_t gap_serial; /* of the ITEM_GAP_END that is due; 0 outside a gap */
    uint64_t gap_start;
};

struct hotspot_cpu {
    uint64_t key;
    uint64_t next_free_time; /* hotspot's Frequency page divides by the time between a CPU's samples */

    /* perf enables and disables sched_switch CPU by CPU, so only a wait between two of its samples lacks one. */
    bool has_seen_wait_label;
    uint64_t doubtful_ns; /* in waits without a stack, since the latest sample */
};

static uint64_t remove_first_pending(struct hotspot_thread *thread)
{
    struct pending_time first = *thread->first_pending;
    free(thread->first_pending);
    thread->first_pending = first.next;
    return first.ns;
}

static void drop_pending_time(struct hotspot_threads *threads, struct hotspot_thread *thread)
{
    while (thread->first_pending)
        threads->unplaced_ns += remove_first_pending(thread);
}

void hotspot_threads_deinit(struct hotspot_threads *threads)
{
    TABLE_FOR_EACH (struct hotspot_thread, thread, &threads->threads)
        drop_pending_time(threads, thread);
    table_deinit(&threads->threads);
    table_deinit(&threads->cpus);
}

/* On the wire, an unknown CPU is CPU 0. */
static uint32_t wire_cpu(uint32_t cpu)
{
    return cpu == OFFCPU_UNKNOWN_CPU ? 0 : cpu;
}

static struct offcpu_place here(const struct hotspot_threads *threads, const struct hotspot_thread *thread)
{
    uint32_t cpu = thread->gap_serial ? thread->first_pending->cpu : thread->cpu;
    return (struct offcpu_place){threads->now, thread->key.pid, thread->key.tid, cpu};
}

static uint64_t first_free_time(const struct hotspot_threads *threads, uint32_t cpu)
{
    const struct hotspot_cpu *clock = table_find(&threads->cpus, &(uint64_t){wire_cpu(cpu)});
    return clock && clock->next_free_time > threads->now ? clock->next_free_time : threads->now;
}

static struct hotspot_cpu *obtain_cpu(struct hotspot_threads *threads, uint32_t number)
{
    struct hotspot_cpu *cpu = TABLE_OBTAIN(&threads->cpus, struct hotspot_cpu, &(uint64_t){wire_cpu(number)});
    threads->queue->out_of_memory |= !cpu;
    return cpu;
}

static void note_sample(struct hotspot_threads *threads, struct hotspot_thread *thread,
                        const struct offcpu_place *place)
{
    thread->is_known = true;
    thread->events_since_label++;
    struct hotspot_cpu *cpu = obtain_cpu(threads, place->cpu);
    if (cpu && place->time >= cpu->next_free_time)
        cpu->next_free_time = place->time + 1;
}

static void note_label(struct hotspot_thread *thread, struct label label)
{
    thread->latest_label = label;
    thread->has_label = true;
    thread->events_since_label = 0;
}

static void send_sample(struct hotspot_threads *threads, struct hotspot_thread *thread, const struct item *item,
                        enum offcpu_column column)
{
    struct offcpu_sample sample = {item->place, item->label.stack, item->label.leaf, column, item->event, item->cost};
    sample.place.cpu = wire_cpu(sample.place.cpu);
    note_sample(threads, thread, &sample.place);
    const struct offcpu_sample_top top = {sizeof(top), item->label.wait ? wait_name(item->label.wait) : NULL,
                                          item->label.inside, padding_count(&threads->padding, &sample),
                                          item->label.culprit};
    thread->events_since_label += top.padding;
    if (threads->options.extension)
        threads->options.extension->send_sample(threads->options.host->context, &sample, &top);
    else
        threads->options.host->send_sample(threads->options.host->context, &sample);
}

static void send_switch(const struct hotspot_threads *threads, const struct hotspot_thread *thread, bool out)
{
    struct offcpu_place place = here(threads, thread);
    place.cpu = wire_cpu(place.cpu);
    threads->options.host->send_switch(threads->options.host->context, &place, out);
}

static struct item *schedule(struct hotspot_threads *threads, const struct hotspot_thread *thread, enum item_type type,
                             uint64_t time)
{
    struct item item = {.type = type, .place = here(threads, thread)};
    item.place.time = time;
    return output_queue_add(threads->queue, &item);
}

static struct label wanted_label(const struct hotspot_thread *thread)
{
    return thread->gap_serial ? thread->first_pending->label : thread->real_label;
}

static bool needs_label(const struct hotspot_thread *thread, unsigned max_events)
{
    struct label wanted = wanted_label(thread);
    bool is_latest = thread->has_label && wanted.stack == thread->latest_label.stack &&
                     wanted.leaf == thread->latest_label.leaf && wanted.wait == thread->latest_label.wait &&
                     wanted.culprit == thread->latest_label.culprit && wanted.inside == thread->latest_label.inside;
    return (thread->gap_serial || thread->is_waiting) && (!is_latest || thread->events_since_label >= max_events);
}

static void send_label(struct hotspot_threads *threads, struct hotspot_thread *thread)
{
    struct item item = {.place = here(threads, thread), .label = wanted_label(thread)};
    item.place.time = first_free_time(threads, item.place.cpu);
    send_sample(threads, thread, &item, OFFCPU_COLUMN_WAIT);
    note_label(thread, item.label);
}

/* The label only has to precede the switch-in, so it can wait for a nanosecond of its own. */
static void offer_label(struct hotspot_threads *threads, struct hotspot_thread *thread)
{
    if (!needs_label(thread, LABEL_DUE_AFTER_EVENTS))
        return;
    uint64_t time = first_free_time(threads, here(threads, thread).cpu);
    if (time == threads->now || !thread->is_known)
        send_label(threads, thread);
    else
        schedule(threads, thread, ITEM_LABEL, time);
}

static void prepare_switch_in(struct hotspot_threads *threads, struct hotspot_thread *thread)
{
    if (needs_label(thread, LABEL_OVERDUE_AFTER_EVENTS))
        send_label(threads, thread);
    thread->events_since_label++;
}

static void start_gap(struct hotspot_threads *threads, struct hotspot_thread *thread)
{
    if (thread->gap_serial || thread->is_blocked || !thread->first_pending)
        return;
    uint64_t end;
    if (__builtin_add_overflow(threads->now, thread->first_pending->ns, &end))
        return;
    const struct item *gap_end = schedule(threads, thread, ITEM_GAP_END, end);
    if (!gap_end)
        return;

    thread->gap_serial = gap_end->serial;
    thread->gap_start = threads->now;
    thread->is_waiting = false;
    offer_label(threads, thread);
    send_switch(threads, thread, true);
}

static void end_gap(struct hotspot_threads *threads, struct hotspot_thread *thread)
{
    if (!thread->gap_serial)
        return;
    prepare_switch_in(threads, thread);
    send_switch(threads, thread, false);
    thread->gap_serial = 0;
    thread->first_pending->ns -= threads->now - thread->gap_start;
    if (!thread->first_pending->ns)
        remove_first_pending(thread);
}

static void schedule_gap(struct hotspot_threads *threads, const struct hotspot_thread *thread)
{
    if (thread->first_pending && !thread->gap_serial && !thread->is_blocked)
        schedule(threads, thread, ITEM_GAP_START, threads->now);
}

static void block(const struct hotspot_threads *threads, struct hotspot_thread *thread)
{
    /* Without switch records, hotspot shows no real wait, and nothing would end this one. */
    thread->is_blocked = threads->options.has_switch_records;
    thread->blocked_since = threads->now;
}

static void add_pending(struct hotspot_threads *threads, struct hotspot_thread *thread, const struct item *charge)
{
    struct pending_time *pending = malloc(sizeof(*pending));
    if (!pending) {
        threads->queue->out_of_memory = true;
        return;
    }
    *pending = (struct pending_time){NULL, charge->label, charge->place.cpu, charge->cost};

    /* Unfolded, a hardirq interrupts the gap of a softirq as it did the softirq. */
    bool interrupts = !threads->options.fold_ns && charge->label.leaf && charge->label.leaf->kind == OFFCPU_HARDIRQ;
    if (interrupts)
        end_gap(threads, thread);
    if (!thread->first_pending) {
        thread->first_pending = thread->last_pending = pending;
    } else if (interrupts) {
        pending->next = thread->first_pending;
        thread->first_pending = pending;
    } else {
        thread->last_pending = thread->last_pending->next = pending;
    }

    /* The thread ran, so its switch-in was lost. */
    if (thread->blocked_since < charge->place.time)
        thread->is_blocked = false;
    schedule_gap(threads, thread);
}

/* For the items that are only a sample in a column. */
static void send_or_postpone(struct hotspot_threads *threads, struct hotspot_thread *thread, struct item item,
                             enum item_type type)
{
    item.type = type;
    item.place.time = first_free_time(threads, item.place.cpu);
    if (item.place.time == threads->now)
        send_sample(threads, thread, &item,
                    type == ITEM_SPIKE          ? OFFCPU_COLUMN_SPIKE
                    : type == ITEM_SLOW_REQUEST ? OFFCPU_COLUMN_SLOW_REQUESTS
                    : type == ITEM_HELD_UP      ? OFFCPU_COLUMN_HELD_UP
                                                : OFFCPU_COLUMN_TIME);
    else
        output_queue_add(threads->queue, &item);
}

static void split_wait(struct hotspot_threads *threads, struct hotspot_thread *thread)
{
    if (!thread->is_blocked || thread->real_label.wait == ACTIVITY_RUN_QUEUE)
        return;
    if (thread->is_waiting) {
        prepare_switch_in(threads, thread);
        send_switch(threads, thread, false);
        send_switch(threads, thread, true);
    }
    thread->real_label.wait = ACTIVITY_RUN_QUEUE;
    offer_label(threads, thread);
}

static void note_wait_label(struct hotspot_threads *threads, const struct hotspot_thread *thread)
{
    struct hotspot_cpu *cpu = obtain_cpu(threads, thread->cpu);
    if (!cpu)
        return;
    cpu->has_seen_wait_label = true;
    threads->waited_without_stack_ns += cpu->doubtful_ns;
    cpu->doubtful_ns = 0;
}

static void begin_wait(struct hotspot_threads *threads, struct hotspot_thread *thread)
{
    const struct hotspot_cpu *cpu = obtain_cpu(threads, thread->cpu);
    bool is_idle_task = thread->key.tid <= 0; /* they share an id */
    thread->waiting_since = cpu && cpu->has_seen_wait_label && !is_idle_task ? threads->now : 0;
    thread->waiting_cpu = thread->cpu;
}

static void count_wait(struct hotspot_threads *threads, struct hotspot_thread *thread)
{
    uint64_t ns = thread->waiting_since ? threads->now - thread->waiting_since : 0;
    threads->waited_ns += ns;
    thread->waiting_since = 0;
    struct hotspot_cpu *cpu = thread->has_wait_stack ? NULL : obtain_cpu(threads, thread->waiting_cpu);
    if (cpu)
        *(threads->options.has_wait_stand_ins ? &threads->waited_without_stack_ns : &cpu->doubtful_ns) += ns;
}

static void before_kept(struct hotspot_threads *threads, struct hotspot_thread *thread, const struct item *item)
{
    enum offcpu_record_type type = item->record_type;
    if (type == OFFCPU_COMM || type == OFFCPU_LOST || (type == OFFCPU_SAMPLE && !item->has_wait_label))
        return;
    end_gap(threads, thread);
    if (type == OFFCPU_SWITCH_IN && thread->is_waiting)
        prepare_switch_in(threads, thread);
}

static void after_kept(struct hotspot_threads *threads, struct hotspot_thread *thread, const struct item *item)
{
    switch (item->record_type) {
    case OFFCPU_SAMPLE:
        if (!item->is_hidden)
            note_sample(threads, thread, &item->place);
        if (item->names_waits) {
            note_label(thread, (struct label){.stack = item->label.stack});
            padding_count(&threads->padding,
                          &(struct offcpu_sample){here(threads, thread), .column = OFFCPU_COLUMN_WAIT});
        }
        if (item->has_wait_label)
            note_wait_label(threads, thread);
        /* A cheaper copy of sched_switch must not replace the stack that this switch already has. */
        if (item->names_waits || (item->has_wait_label && !thread->is_blocked)) {
            thread->real_label = item->label;
            thread->has_wait_stack = item->names_waits;
            block(threads, thread);
            schedule_gap(threads, thread);
        }
        /* The hidden sample would have made the thread known. */
        if (!thread->is_known)
            send_label(threads, thread);
        break;
    case OFFCPU_SWITCH_OUT:
        /* Where `record` switches between copies, the stack of an earlier wait can be from long ago. */
        if (!thread->is_blocked && threads->options.has_wait_stand_ins)
            thread->real_label = (struct label){0};
        if (!thread->is_blocked)
            thread->real_label.wait = ACTIVITY_RUNNING;
        thread->has_wait_stack &= thread->is_blocked;
        begin_wait(threads, thread);
        block(threads, thread);
        thread->is_waiting = thread->is_known && threads->options.adds_waits;
        if (needs_label(thread, LABEL_DUE_AFTER_EVENTS))
            schedule(threads, thread, ITEM_LABEL, threads->now);
        break;
    case OFFCPU_SWITCH_IN:
        count_wait(threads, thread);
        thread->is_blocked = thread->is_waiting = false;
        schedule_gap(threads, thread);
        break;
    case OFFCPU_FORK:
        drop_pending_time(threads, thread);
        *thread = (struct hotspot_thread){.key = thread->key, .cpu = thread->cpu, .is_known = true};
        break;
    case OFFCPU_EXIT:
        drop_pending_time(threads, thread);
        break;
    case OFFCPU_LOST:
        thread->events_since_label++;
        break;
    case OFFCPU_COMM:
        break;
    }
}

void hotspot_threads_handle(struct hotspot_threads *threads, const struct item *item)
{
    struct hotspot_thread *thread =
        TABLE_OBTAIN(&threads->threads, struct hotspot_thread, &(struct thread_id){item->place.pid, item->place.tid});
    if (!thread) {
        threads->queue->out_of_memory = true;
        return;
    }
    if (item->place.time > threads->now)
        threads->now = item->place.time;

    switch (item->type) {
    case ITEM_KEPT:
        if (item->place.cpu != OFFCPU_UNKNOWN_CPU)
            thread->cpu = item->place.cpu;
        before_kept(threads, thread, item);
        if (!item->is_hidden)
            threads->options.host->send_kept(threads->options.host->context);
        after_kept(threads, thread, item);
        break;
    case ITEM_COUNT:
        thread->cpu = item->place.cpu;
        send_sample(threads, thread, item, OFFCPU_COLUMN_EVENT);
        break;
    case ITEM_CHARGE:
        if (item->delays_thread)
            add_pending(threads, thread, item);
        if (item->has_column)
            send_or_postpone(threads, thread, *item, ITEM_COLUMN);
        if (item->is_held_up)
            send_or_postpone(threads, thread, *item, ITEM_HELD_UP);
        break;
    case ITEM_COLUMN:
    case ITEM_HELD_UP:
    case ITEM_SLOW_REQUEST:
        send_or_postpone(threads, thread, *item, item->type);
        break;
    case ITEM_SPIKE:
        /* A sample would make hotspot count switches that it ignores so far. */
        if (thread->is_known || !threads->options.has_switch_records)
            send_or_postpone(threads, thread, *item, ITEM_SPIKE);
        break;
    case ITEM_WAKEUP:
        split_wait(threads, thread);
        break;
    case ITEM_GAP_START:
        start_gap(threads, thread);
        break;
    case ITEM_GAP_END:
        if (item->serial == thread->gap_serial) {
            end_gap(threads, thread);
            schedule_gap(threads, thread);
        }
        break;
    case ITEM_LABEL:
        offer_label(threads, thread);
        break;
    }
}

static void pad_column(struct hotspot_threads *threads, size_t column)
{
    uint32_t missing = padding_missing(&threads->padding, column);
    if (!missing)
        return;
    struct offcpu_sample sample = threads->padding.columns[column].latest;
    sample.place.cpu = wire_cpu(sample.place.cpu);
    sample.place.time = threads->now = first_free_time(threads, sample.place.cpu);
    sample.cost = 0;
    threads->now++;
    threads->options.extension->send_sample(
        threads->options.host->context, &sample,
        &(struct offcpu_sample_top){sizeof(struct offcpu_sample_top), .padding = missing - 1});
}

uint64_t hotspot_threads_finish(struct hotspot_threads *threads)
{
    for (size_t column = 0; threads->options.extension && column < PADDED_COLUMNS; column++)
        pad_column(threads, column);
    TABLE_FOR_EACH (struct hotspot_thread, thread, &threads->threads)
        drop_pending_time(threads, thread);
    return threads->unplaced_ns;
}
