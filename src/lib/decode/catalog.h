/*
 * What each event of a recording is good for.
 *
 * The entry and exit tracepoints of one sort of interval are a family. A tracepoint can be opened several times, so
 * one event is chosen for each end, and one more if it is thinned. A calibration event is another copy of the chosen
 * entry, which fires for the same intervals. Any other copy can only provide stacks.
 */
#pragma once

#include "decode/ownformat.h"

enum role {
    ROLE_NONE,
    ROLE_ENTRY,
    ROLE_EXIT,
    ROLE_RAISE,
    ROLE_RELEASE,
    ROLE_SCHED_SWITCH,
    ROLE_WAKEUP,
    ROLE_CLOCK,
};

enum naming {
    NAMED_BY_VECTOR,
    NAMED_BY_PAYLOAD,
    NAMED_BY_FAMILY,
    NAMED_BY_LOCK_TYPE,
};

struct event_info;

struct family {
    char name[48]; /* the tracepoints' name without _entry and _exit */
    enum offcpu_kind kind;
    enum naming naming;
    const struct event_info *entry; /* NULL if not recorded */
    const struct event_info *exit;
    /* For softirqs: the thinned ends. These are the two above, or a second pair that runs beside them. */
    const struct event_info *thinned_entry;
    const struct event_info *thinned_exit;
    bool has_spare_stacks; /* an event that was not chosen has stacks */
};

struct event_info {
    enum role role;
    struct family *family; /* for entries, exits and raises */
    bool has_every_event;
    bool has_stack;
    bool is_foldable;
    bool names_waits;
    bool counts_cycles;
    bool covers_some_cores;
    bool wakes_early;         /* sched_waking */
    bool stands_in_for_waits; /* a copy of sched_switch under another name, which hotspot ignores */
    /* See recordevents.h. */
    bool has_internal_name;
    bool has_adaptive_name;
    bool is_dummy;

    uint64_t default_cost;
    uint64_t period; /* 1 with every event, 0 with a frequency */
    size_t group;
    const struct event_info *calibrates;
    unsigned calibration_count; /* of a chosen entry */

    struct payload_field common_pid;
    struct payload_field common_flags;
    struct payload_field subject; /* the vector, the interrupt line, the lock, or the next or woken thread */
    struct payload_field detail;
    struct payload_field name;
    const struct own_layout *own;    /* NULL unless it is one of the BPF collector's */
    struct frame_roles *frame_roles; /* the catalog's */
};

/* What differs between the tools that record. */
struct recorder {
    const char *source;
    const char *name;
    const char *cure_for_losses;
    const char *cure_for_switches;
    const char *cure_for_payloads;
    bool can_have_symbols;
};

struct catalog {
    const struct recorder *recorder;
    struct event_info *infos; /* one for each event */
    size_t info_count;
    struct family *families;
    size_t family_count;
    struct own_layout *own_layouts; /* one for each event */
    struct frame_roles *frame_roles;
    bool big_endian;
    bool is_preempt_rt;
    bool has_clock;
    bool lacks_formats;
    bool has_every_sched_switch;
    bool has_wait_stand_ins;
    bool has_wait_reasons;
    bool has_internal_names;
    bool is_adaptive;
    uint64_t tick_ns;               /* between the samples of `clock`; 0 if unknown */
    const struct event_info *clock; /* one with ROLE_CLOCK, or NULL */
    /* The first with every event, or NULL */
    const struct event_info *raise;
    const struct event_info *release;
    const struct event_info *wakeup; /* sched_wakeup before sched_waking, since the run queue's time starts there */
};

int catalog_init(struct catalog *catalog, const struct offcpu_recording *recording);
void catalog_deinit(struct catalog *catalog);

/* NULL if no softirq tracepoint was recorded. */
const struct family *catalog_softirqs(const struct catalog *catalog);
const struct family *catalog_locks(const struct catalog *catalog);

static inline bool family_has_both_ends(const struct family *family)
{
    return family->entry && family->exit;
}

/* Both ends have every event. In a thinned family, neighbouring samples belong to different intervals. */
static inline bool family_is_pairable(const struct family *family)
{
    return family_has_both_ends(family) && family->entry->has_every_event && family->exit->has_every_event;
}

bool family_has_stack(const struct family *family);
