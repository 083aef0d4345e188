#include "timeline/lanes.h"

#include <stdlib.h>

/* At each switch-in, hotspot searches a thread's events backwards for the latest stack. Keep that search short. */
#define LABEL_DUE_AFTER_EVENTS 192
#define LABEL_OVERDUE_AFTER_EVENTS 255

struct debt {
    struct debt *next;
    struct label label;
    uint32_t cpu;
    uint64_t ns;
};

struct lane_key {
    int32_t pid;
    int32_t tid;
};

struct lane {
    struct lane_key key;
    uint32_t cpu;
    bool is_known; /* hotspot ignores a thread's switches until it has seen its start or a sample */

    bool is_blocked; /* from the real sched_switch sample to the real switch-in */
    uint64_t blocked_since;
    bool is_waiting; /* from the real switch-out */

    struct label real_label;
    struct label latest_label;
    bool has_label;
    unsigned events_since_label;

    struct debt *first_debt;
    struct debt *last_debt;
    uint64_t gap_serial; /* of the ITEM_GAP_END that is due; 0 outside a gap */
    uint64_t gap_start;
};

/* hotspot's Frequency page divides by the time between a CPU's samples. */
struct cpu_clock {
    uint64_t key;
    uint64_t next_free_time;
};

void lanes_init(struct lanes *lanes, const struct timeline_options *options, struct agenda *agenda)
{
    *lanes = (struct lanes){.options = *options, .agenda = agenda};
    table_init(&lanes->threads, sizeof(struct lane_key), sizeof(struct lane));
    table_init(&lanes->cpus, sizeof(uint64_t), sizeof(struct cpu_clock));
}

static uint64_t remove_first_debt(struct lane *lane)
{
    struct debt first = *lane->first_debt;
    free(lane->first_debt);
    lane->first_debt = first.next;
    return first.ns;
}

static void deinit_lane(void *entry)
{
    struct lane *lane = entry;
    while (lane->first_debt)
        remove_first_debt(lane);
}

void lanes_deinit(struct lanes *lanes)
{
    table_deinit(&lanes->threads, deinit_lane);
    table_deinit(&lanes->cpus, NULL);
}

static void write_off_debts(void *context, void *entry)
{
    struct lanes *lanes = context;
    struct lane *lane = entry;
    while (lane->first_debt)
        lanes->unplaced_ns += remove_first_debt(lane);
}

/* On the wire, an unknown CPU is CPU 0. */
static uint32_t wire_cpu(uint32_t cpu)
{
    return cpu == OFFCPU_UNKNOWN_CPU ? 0 : cpu;
}

static struct offcpu_place here(const struct lanes *lanes, const struct lane *lane)
{
    uint32_t cpu = lane->gap_serial ? lane->first_debt->cpu : lane->cpu;
    return (struct offcpu_place){lanes->now, lane->key.pid, lane->key.tid, cpu};
}

static uint64_t first_free_time(const struct lanes *lanes, uint32_t cpu)
{
    const struct cpu_clock *clock = table_find(&lanes->cpus, &(uint64_t){wire_cpu(cpu)});
    return clock && clock->next_free_time > lanes->now ? clock->next_free_time : lanes->now;
}

static void note_sample(struct lanes *lanes, struct lane *lane, const struct offcpu_place *place)
{
    lane->is_known = true;
    lane->events_since_label++;
    struct cpu_clock *clock = table_obtain(&lanes->cpus, &(uint64_t){wire_cpu(place->cpu)});
    if (!clock)
        lanes->agenda->out_of_memory = true;
    else if (place->time >= clock->next_free_time)
        clock->next_free_time = place->time + 1;
}

static void note_label(struct lane *lane, struct label label)
{
    lane->latest_label = label;
    lane->has_label = true;
    lane->events_since_label = 0;
}

static void send_sample(struct lanes *lanes, struct lane *lane, const struct item *item, enum offcpu_column column)
{
    struct offcpu_sample sample = {item->place, item->label.stack, item->label.leaf, column, item->event, item->cost};
    sample.place.cpu = wire_cpu(sample.place.cpu);
    note_sample(lanes, lane, &sample.place);
    lanes->options.host->send_sample(lanes->options.host->context, &sample);
}

static void send_switch(const struct lanes *lanes, const struct lane *lane, bool out)
{
    struct offcpu_place place = here(lanes, lane);
    place.cpu = wire_cpu(place.cpu);
    lanes->options.host->send_switch(lanes->options.host->context, &place, out);
}

static struct item *schedule(struct lanes *lanes, const struct lane *lane, enum item_type type, uint64_t time)
{
    struct item item = {.type = type, .place = here(lanes, lane)};
    item.place.time = time;
    return agenda_add(lanes->agenda, &item);
}

static struct label wanted_label(const struct lane *lane)
{
    return lane->gap_serial ? lane->first_debt->label : lane->real_label;
}

static bool needs_label(const struct lane *lane, unsigned max_events)
{
    struct label wanted = wanted_label(lane);
    bool is_latest =
        lane->has_label && wanted.stack == lane->latest_label.stack && wanted.leaf == lane->latest_label.leaf;
    return (lane->gap_serial || lane->is_waiting) && (!is_latest || lane->events_since_label >= max_events);
}

static void send_label(struct lanes *lanes, struct lane *lane)
{
    struct item item = {.place = here(lanes, lane), .label = wanted_label(lane)};
    item.place.time = first_free_time(lanes, item.place.cpu);
    send_sample(lanes, lane, &item, OFFCPU_COLUMN_WAIT);
    note_label(lane, item.label);
}

/* The label only has to precede the switch-in, so it can wait for a nanosecond of its own. */
static void offer_label(struct lanes *lanes, struct lane *lane)
{
    if (!needs_label(lane, LABEL_DUE_AFTER_EVENTS))
        return;
    uint64_t time = first_free_time(lanes, here(lanes, lane).cpu);
    if (time == lanes->now || !lane->is_known)
        send_label(lanes, lane);
    else
        schedule(lanes, lane, ITEM_LABEL, time);
}

static void prepare_switch_in(struct lanes *lanes, struct lane *lane)
{
    if (needs_label(lane, LABEL_OVERDUE_AFTER_EVENTS))
        send_label(lanes, lane);
    lane->events_since_label++;
}

static void start_gap(struct lanes *lanes, struct lane *lane)
{
    if (lane->gap_serial || lane->is_blocked || !lane->first_debt)
        return;
    uint64_t end;
    if (__builtin_add_overflow(lanes->now, lane->first_debt->ns, &end))
        return;
    const struct item *gap_end = schedule(lanes, lane, ITEM_GAP_END, end);
    if (!gap_end)
        return;

    lane->gap_serial = gap_end->serial;
    lane->gap_start = lanes->now;
    lane->is_waiting = false;
    offer_label(lanes, lane);
    send_switch(lanes, lane, true);
}

static void end_gap(struct lanes *lanes, struct lane *lane)
{
    if (!lane->gap_serial)
        return;
    prepare_switch_in(lanes, lane);
    send_switch(lanes, lane, false);
    lane->gap_serial = 0;
    lane->first_debt->ns -= lanes->now - lane->gap_start;
    if (!lane->first_debt->ns)
        remove_first_debt(lane);
}

static void resume_paying(struct lanes *lanes, const struct lane *lane)
{
    if (lane->first_debt && !lane->gap_serial && !lane->is_blocked)
        schedule(lanes, lane, ITEM_GAP_START, lanes->now);
}

static void block(const struct lanes *lanes, struct lane *lane)
{
    /* Without switch records, hotspot shows no real wait, and nothing would end this one. */
    lane->is_blocked = lanes->options.has_switch_records;
    lane->blocked_since = lanes->now;
}

static void add_debt(struct lanes *lanes, struct lane *lane, const struct item *charge)
{
    struct debt *debt = malloc(sizeof(*debt));
    if (!debt) {
        lanes->agenda->out_of_memory = true;
        return;
    }
    *debt = (struct debt){NULL, charge->label, charge->place.cpu, charge->cost};

    /* Unfolded, a hardirq interrupts the gap of a softirq as it did the softirq. */
    bool interrupts = !lanes->options.fold_ns && charge->label.leaf->kind == OFFCPU_HARDIRQ;
    if (interrupts)
        end_gap(lanes, lane);
    if (!lane->first_debt) {
        lane->first_debt = lane->last_debt = debt;
    } else if (interrupts) {
        debt->next = lane->first_debt;
        lane->first_debt = debt;
    } else {
        lane->last_debt = lane->last_debt->next = debt;
    }

    /* The thread ran, so its switch-in was lost. */
    if (lane->blocked_since < charge->place.time)
        lane->is_blocked = false;
    resume_paying(lanes, lane);
}

static void handle_column(struct lanes *lanes, struct lane *lane, const struct item *item)
{
    struct item column = *item;
    column.type = ITEM_COLUMN;
    column.place.time = first_free_time(lanes, item->place.cpu);
    if (column.place.time == lanes->now)
        send_sample(lanes, lane, &column, OFFCPU_COLUMN_TIME);
    else
        agenda_add(lanes->agenda, &column);
}

static void before_kept(struct lanes *lanes, struct lane *lane, const struct item *item)
{
    enum offcpu_record_type type = item->record_type;
    if (type == OFFCPU_COMM || type == OFFCPU_LOST || (type == OFFCPU_SAMPLE && !item->has_wait_label))
        return;
    end_gap(lanes, lane);
    if (type == OFFCPU_SWITCH_IN && lane->is_waiting)
        prepare_switch_in(lanes, lane);
}

static void after_kept(struct lanes *lanes, struct lane *lane, const struct item *item)
{
    switch (item->record_type) {
    case OFFCPU_SAMPLE:
        note_sample(lanes, lane, &item->place);
        if (item->names_waits)
            note_label(lane, item->label);
        /* A stand-in does not replace the stack that the switch has already. */
        if (item->names_waits || (item->has_wait_label && !lane->is_blocked)) {
            lane->real_label = item->label;
            block(lanes, lane);
            resume_paying(lanes, lane);
        }
        break;
    case OFFCPU_SWITCH_OUT:
        block(lanes, lane);
        lane->is_waiting = lane->is_known && lanes->options.adds_waits;
        if (needs_label(lane, LABEL_DUE_AFTER_EVENTS))
            schedule(lanes, lane, ITEM_LABEL, lanes->now);
        break;
    case OFFCPU_SWITCH_IN:
        lane->is_blocked = lane->is_waiting = false;
        resume_paying(lanes, lane);
        break;
    case OFFCPU_FORK:
        write_off_debts(lanes, lane);
        *lane = (struct lane){.key = lane->key, .cpu = lane->cpu, .is_known = true};
        break;
    case OFFCPU_EXIT:
        write_off_debts(lanes, lane);
        break;
    case OFFCPU_LOST:
        lane->events_since_label++;
        break;
    case OFFCPU_COMM:
        break;
    }
}

void lanes_handle(struct lanes *lanes, const struct item *item)
{
    struct lane *lane = table_obtain(&lanes->threads, &(struct lane_key){item->place.pid, item->place.tid});
    if (!lane) {
        lanes->agenda->out_of_memory = true;
        return;
    }
    if (item->place.time > lanes->now)
        lanes->now = item->place.time;

    switch (item->type) {
    case ITEM_KEPT:
        if (item->place.cpu != OFFCPU_UNKNOWN_CPU)
            lane->cpu = item->place.cpu;
        before_kept(lanes, lane, item);
        lanes->options.host->send_kept(lanes->options.host->context);
        after_kept(lanes, lane, item);
        break;
    case ITEM_COUNT:
        lane->cpu = item->place.cpu;
        send_sample(lanes, lane, item, OFFCPU_COLUMN_EVENT);
        break;
    case ITEM_CHARGE:
        if (item->delays_thread)
            add_debt(lanes, lane, item);
        handle_column(lanes, lane, item);
        break;
    case ITEM_COLUMN:
        handle_column(lanes, lane, item);
        break;
    case ITEM_GAP_START:
        start_gap(lanes, lane);
        break;
    case ITEM_GAP_END:
        if (item->serial == lane->gap_serial) {
            end_gap(lanes, lane);
            resume_paying(lanes, lane);
        }
        break;
    case ITEM_LABEL:
        offer_label(lanes, lane);
        break;
    }
}

uint64_t lanes_finish(struct lanes *lanes)
{
    table_visit(&lanes->threads, write_off_debts, lanes);
    return lanes->unplaced_ns;
}
