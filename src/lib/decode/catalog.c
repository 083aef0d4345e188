#include "decode/catalog.h"

#include "decode/context.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

static const struct pattern {
    const char *system;
    const char *family; /* NULL for any */
    enum offcpu_kind kind;
    enum naming naming;
    const char *subject;
} patterns[] = {
    {"irq", "softirq", OFFCPU_SOFTIRQ, NAMED_BY_VECTOR, "vec"},
    {"irq", "irq_handler", OFFCPU_HARDIRQ, NAMED_BY_PAYLOAD, "irq"},
    {"irq_vectors", NULL, OFFCPU_HARDIRQ, NAMED_BY_FAMILY, "vector"},
    {"ipi", "ipi", OFFCPU_HARDIRQ, NAMED_BY_FAMILY, "reason"},
    {"lock", "contention", OFFCPU_LOCK, NAMED_BY_LOCK_TYPE, "lock_addr"},
};

static const struct recorder perf = {
    "perf",
    "perf",
    "Record with a larger buffer (-m 128M) or smaller stacks (--call-graph dwarf,2048).",
    "Record with --switch-events.",
    "Record with -R if the events were given by number.",
    true};
static const struct recorder bpf = {"bpf", "The recorder", OWN_MORE_CPU, "", "The file is damaged.", true};
static const struct recorder ftrace = {
    "ftrace",
    "The trace",
    "A damaged line counts as a lost record. Raise buffer_size_kb.",
    "Enable sched:sched_switch.",
    "The fields of those lines are in an unknown format. Save the text with the default options.",
    false};

static const struct pattern *find_pattern(const char *system, const char *family)
{
    for (size_t i = 0; i < sizeof(patterns) / sizeof(*patterns); i++) {
        if (strcmp(patterns[i].system, system) == 0 && (!patterns[i].family || strcmp(patterns[i].family, family) == 0))
            return &patterns[i];
    }
    return NULL;
}

static enum role role_of_suffix(const char *suffix, enum offcpu_kind kind)
{
    if (strcmp(suffix, kind == OFFCPU_LOCK ? "_begin" : "_entry") == 0)
        return ROLE_ENTRY;
    if (strcmp(suffix, kind == OFFCPU_LOCK ? "_end" : "_exit") == 0)
        return ROLE_EXIT;
    return kind == OFFCPU_SOFTIRQ && strcmp(suffix, "_raise") == 0 ? ROLE_RAISE : ROLE_NONE;
}

static struct family *obtain_family(struct catalog *catalog, const struct family *wanted)
{
    for (size_t i = 0; i < catalog->family_count; i++) {
        if (catalog->families[i].naming == wanted->naming && strcmp(catalog->families[i].name, wanted->name) == 0)
            return &catalog->families[i];
    }
    catalog->families[catalog->family_count] = *wanted;
    return &catalog->families[catalog->family_count++];
}

static void choose(const struct event_info **chosen, const struct event_info *candidate)
{
    if (!*chosen || (candidate->has_every_event && !(*chosen)->has_every_event))
        *chosen = candidate;
}

static void classify_interval_end(struct catalog *catalog, struct event_info *info, const struct offcpu_event *event)
{
    struct family family = {0};
    const char *suffix = strrchr(event->name, '_');
    if (!suffix || (size_t)(suffix - event->name) >= sizeof(family.name))
        return;
    memcpy(family.name, event->name, (size_t)(suffix - event->name));

    const struct pattern *pattern = find_pattern(event->system, family.name);
    info->role = pattern ? role_of_suffix(suffix, pattern->kind) : ROLE_NONE;
    if (info->role == ROLE_NONE)
        return;

    family.kind = pattern->kind;
    family.naming = pattern->naming;
    info->family = obtain_family(catalog, &family);
    info->subject = payload_field_named(event, pattern->subject);
    info->name = payload_field_named(event, "name");
    if (info->role == ROLE_ENTRY && pattern->kind == OFFCPU_LOCK)
        info->detail = payload_field_named(event, "flags");
    else if (info->role == ROLE_EXIT && (pattern->kind == OFFCPU_LOCK || pattern->naming == NAMED_BY_PAYLOAD))
        info->detail = payload_field_named(event, "ret");
    if (info->role != ROLE_RAISE)
        choose(info->role == ROLE_ENTRY ? &info->family->entry : &info->family->exit, info);
    else if (info->has_every_event && !catalog->raise)
        catalog->raise = info;
}

static void classify_scheduler_event(struct catalog *catalog, struct event_info *info, const struct offcpu_event *event)
{
    /* A thinned one can miss the switch that ends a wait. */
    if (strcmp(event->name, "sched_switch") == 0 && info->has_every_event) {
        info->role = ROLE_SCHED_SWITCH;
        info->subject = payload_field_named(event, "next_pid");
        info->detail = payload_field_named(event, "prev_state");
        catalog->has_every_sched_switch = true;
        catalog->has_wait_reasons |= info->detail.size != 0;
    }
    info->wakes_early = strcmp(event->name, "sched_waking") == 0;
    if (!info->wakes_early && strcmp(event->name, "sched_wakeup") != 0)
        return;
    info->role = ROLE_WAKEUP;
    info->subject = payload_field_named(event, "pid");
    if (info->has_every_event && (!catalog->wakeup || (catalog->wakeup->wakes_early && !info->wakes_early)))
        catalog->wakeup = info;
}

static uint64_t tick_of(const struct offcpu_event *clock)
{
    if (clock->uses_frequency)
        return clock->period ? 1000000000 / clock->period : 0;
    return clock->counts_cycles ? 0 : clock->period;
}

static void describe(struct catalog *catalog, struct event_info *info, const struct offcpu_event *event)
{
    *info = (struct event_info){
        /* The kernel does not thin a tracepoint whose samples carry their period. */
        .has_every_event = !event->uses_frequency && (event->period <= 1 || event->samples_have_period),
        .has_stack = event->samples_have_stack,
        .is_foldable = !event->samples_read_group && !event->names_waits,
        .names_waits = event->names_waits,
        .counts_cycles = event->counts_cycles,
        .covers_some_cores = event->covers_some_cores,
        .default_cost = event->uses_frequency ? 0 : event->period,
        .group = event->group,
        .common_pid = payload_field_named(event, "common_pid"),
        .common_flags = payload_field_named(event, "common_flags"),
    };
    info->period = info->has_every_event ? 1 : info->default_cost;
    bool lacks_clock = !catalog->clock || (catalog->clock->covers_some_cores && event->covers_some_cores);
    if (event->is_clock && event->samples_have_stack && lacks_clock) {
        info->role = ROLE_CLOCK;
        catalog->clock = info;
        catalog->tick_ns = tick_of(event);
    }
    catalog->has_clock |= event->is_clock;
    catalog->lacks_formats |= event->lacks_format;
    if (!event->system || !event->name)
        return;

    /* Beside the collector's sums, the kernel's tracepoints would count each interval again. */
    struct own_layout *own = &catalog->own_layouts[info - catalog->infos];
    if (catalog->recorder == &bpf) {
        info->own = own_layout_init(own, event) ? own : NULL;
    } else if (strcmp(event->system, "sched") == 0) {
        classify_scheduler_event(catalog, info, event);
    } else if (strcmp(event->system, "lock") == 0 && strcmp(event->name, "contended_release") == 0) {
        info->role = ROLE_RELEASE;
        info->subject = payload_field_named(event, "lock_addr");
        if (info->has_every_event && !catalog->release)
            catalog->release = info;
    } else {
        classify_interval_end(catalog, info, event);
    }
}

static bool has_role(const struct event_info *info, const struct family *family, enum role role)
{
    return info->family == family && info->role == role;
}

static const struct event_info *find_end(const struct catalog *catalog, const struct family *family, enum role role,
                                         uint64_t period)
{
    for (size_t i = 0; i < catalog->info_count; i++) {
        if (has_role(&catalog->infos[i], family, role) && catalog->infos[i].period == period)
            return &catalog->infos[i];
    }
    return NULL;
}

/* Only ends with the same fixed period are sure to sample the same intervals. */
static void choose_thinned_ends(const struct catalog *catalog, struct family *family)
{
    for (size_t i = 0; i < catalog->info_count && !family->thinned_entry; i++) {
        const struct event_info *entry = &catalog->infos[i];
        if (has_role(entry, family, ROLE_ENTRY) && entry->period > 1) {
            family->thinned_exit = find_end(catalog, family, ROLE_EXIT, entry->period);
            family->thinned_entry = family->thinned_exit ? entry : NULL;
        }
    }
    if (family_is_pairable(family))
        return;
    if (family->thinned_entry) {
        family->entry = family->thinned_entry;
        family->exit = family->thinned_exit;
    }
    family->thinned_entry = family->entry;
    family->thinned_exit = family->exit;
}

static void find_calibration_events(struct catalog *catalog, const struct event_info *chosen)
{
    for (size_t i = 0; chosen && chosen->period && i < catalog->info_count; i++) {
        struct event_info *info = &catalog->infos[i];
        if (info != chosen && has_role(info, chosen->family, ROLE_ENTRY) && !info->calibrates &&
            info->period == chosen->period && info->has_stack == chosen->has_stack) {
            info->calibrates = chosen;
            catalog->infos[chosen - catalog->infos].calibration_count++;
        }
    }
}

static void find_wait_stand_ins(struct catalog *catalog)
{
    bool names_waits = false;
    for (size_t i = 0; i < catalog->info_count; i++)
        names_waits |= catalog->infos[i].role == ROLE_SCHED_SWITCH && catalog->infos[i].names_waits;
    for (size_t i = 0; names_waits && i < catalog->info_count; i++) {
        struct event_info *info = &catalog->infos[i];
        info->stands_in_for_waits = info->role == ROLE_SCHED_SWITCH && !info->names_waits;
        catalog->has_wait_stand_ins |= info->stands_in_for_waits;
    }
}

static bool is_preempt_rt(const char *release)
{
    static const char *const marks[] = {"-rt", "+rt", ".rt", "-realtime"};
    for (size_t i = 0; release && i < sizeof(marks) / sizeof(*marks); i++) {
        if (strstr(release, marks[i]))
            return true;
    }
    return false;
}

int catalog_init(struct catalog *catalog, const struct offcpu_recording *recording)
{
    *catalog = (struct catalog){
        .recorder = own_is_recording(recording) ? &bpf
                    : recording->is_ftrace      ? &ftrace
                                                : &perf,
        .infos = calloc(recording->event_count + 1, sizeof(struct event_info)),
        .info_count = recording->event_count,
        .families = calloc(recording->event_count + 1, sizeof(struct family)),
        .own_layouts = calloc(recording->event_count + 1, sizeof(struct own_layout)),
        .frame_roles = calloc(1, sizeof(struct frame_roles)),
        .big_endian = recording->big_endian,
        .is_preempt_rt = is_preempt_rt(recording->kernel_release),
    };
    if (!catalog->infos || !catalog->families || !catalog->own_layouts || !catalog->frame_roles)
        return -ENOMEM;

    for (size_t i = 0; i < catalog->info_count; i++) {
        describe(catalog, &catalog->infos[i], &recording->events[i]);
        catalog->infos[i].frame_roles = catalog->frame_roles;
    }
    find_wait_stand_ins(catalog);

    for (size_t i = 0; i < catalog->family_count; i++) {
        struct family *family = &catalog->families[i];
        if (family->kind == OFFCPU_SOFTIRQ) {
            choose_thinned_ends(catalog, family);
            find_calibration_events(catalog, family->entry);
            find_calibration_events(catalog, family->thinned_entry);
        }
    }

    for (size_t i = 0; i < catalog->info_count; i++) {
        const struct event_info *info = &catalog->infos[i];
        struct family *family = info->family;
        if (family && info->role != ROLE_RAISE && info != family->entry && info != family->exit)
            family->has_spare_stacks |= info->has_stack;
    }
    return 0;
}

void catalog_deinit(struct catalog *catalog)
{
    free(catalog->infos);
    free(catalog->families);
    free(catalog->own_layouts);
    free(catalog->frame_roles);
}

static const struct family *find_family(const struct catalog *catalog, enum offcpu_kind kind)
{
    for (size_t i = 0; i < catalog->family_count; i++) {
        const struct family *family = &catalog->families[i];
        if (family->kind == kind && (family->entry || family->exit))
            return family;
    }
    return NULL;
}

const struct family *catalog_softirqs(const struct catalog *catalog)
{
    return find_family(catalog, OFFCPU_SOFTIRQ);
}

const struct family *catalog_locks(const struct catalog *catalog)
{
    return find_family(catalog, OFFCPU_LOCK);
}

bool family_has_stack(const struct family *family)
{
    return family->entry->has_stack || family->exit->has_stack;
}
