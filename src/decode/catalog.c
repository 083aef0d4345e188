#include "decode/catalog.h"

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

static void choose(const struct source **chosen, const struct source *candidate)
{
    if (!*chosen || (candidate->has_every_event && !(*chosen)->has_every_event))
        *chosen = candidate;
}

static void classify_interval_end(struct catalog *catalog, struct source *source, const struct offcpu_event *event)
{
    struct family family = {0};
    const char *suffix = strrchr(event->name, '_');
    if (!suffix || (size_t)(suffix - event->name) >= sizeof(family.name))
        return;
    memcpy(family.name, event->name, (size_t)(suffix - event->name));

    const struct pattern *pattern = find_pattern(event->system, family.name);
    source->role = pattern ? role_of_suffix(suffix, pattern->kind) : ROLE_NONE;
    if (source->role == ROLE_NONE)
        return;

    family.kind = pattern->kind;
    family.naming = pattern->naming;
    source->family = obtain_family(catalog, &family);
    source->subject = payload_field_named(event, pattern->subject);
    source->name = payload_field_named(event, "name");
    if (source->role == ROLE_ENTRY && pattern->kind == OFFCPU_LOCK)
        source->detail = payload_field_named(event, "flags");
    else if (source->role == ROLE_EXIT && (pattern->kind == OFFCPU_LOCK || pattern->naming == NAMED_BY_PAYLOAD))
        source->detail = payload_field_named(event, "ret");
    if (source->role != ROLE_RAISE)
        choose(source->role == ROLE_ENTRY ? &source->family->entry : &source->family->exit, source);
    else if (source->has_every_event && !catalog->raise)
        catalog->raise = source;
}

static void describe(struct catalog *catalog, struct source *source, const struct offcpu_event *event)
{
    *source = (struct source){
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
    source->period = source->has_every_event ? 1 : source->default_cost;
    bool lacks_clock = !catalog->clock || (catalog->clock->covers_some_cores && event->covers_some_cores);
    if (event->is_clock && event->samples_have_stack && lacks_clock) {
        source->role = ROLE_CLOCK;
        catalog->clock = source;
    }
    catalog->has_clock |= event->is_clock;
    catalog->lacks_formats |= event->lacks_format;
    if (!event->system || !event->name)
        return;

    if (strcmp(event->system, "sched") == 0 && strcmp(event->name, "sched_switch") == 0) {
        /* A thinned one can miss the switch that ends a wait. */
        if (source->has_every_event) {
            source->role = ROLE_SCHED_SWITCH;
            source->subject = payload_field_named(event, "next_pid");
            catalog->has_every_sched_switch = true;
        }
    } else if (strcmp(event->system, "lock") == 0 && strcmp(event->name, "contended_release") == 0) {
        source->role = ROLE_RELEASE;
        source->subject = payload_field_named(event, "lock_addr");
        if (source->has_every_event && !catalog->release)
            catalog->release = source;
    } else {
        classify_interval_end(catalog, source, event);
    }
}

static bool has_role(const struct source *source, const struct family *family, enum role role)
{
    return source->family == family && source->role == role;
}

static const struct source *find_end(const struct catalog *catalog, const struct family *family, enum role role,
                                     uint64_t period)
{
    for (size_t i = 0; i < catalog->source_count; i++) {
        if (has_role(&catalog->sources[i], family, role) && catalog->sources[i].period == period)
            return &catalog->sources[i];
    }
    return NULL;
}

/* Only ends with the same fixed period are sure to sample the same intervals. */
static void choose_thinned_ends(const struct catalog *catalog, struct family *family)
{
    for (size_t i = 0; i < catalog->source_count && !family->thinned_entry; i++) {
        const struct source *entry = &catalog->sources[i];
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

static void find_twins(struct catalog *catalog, const struct source *chosen)
{
    for (size_t i = 0; chosen && chosen->period && i < catalog->source_count; i++) {
        struct source *source = &catalog->sources[i];
        if (source != chosen && has_role(source, chosen->family, ROLE_ENTRY) && !source->twin_of &&
            source->period == chosen->period && source->has_stack == chosen->has_stack) {
            source->twin_of = chosen;
            catalog->sources[chosen - catalog->sources].twin_count++;
        }
    }
}

static void find_wait_stand_ins(struct catalog *catalog)
{
    bool names_waits = false;
    for (size_t i = 0; i < catalog->source_count; i++)
        names_waits |= catalog->sources[i].role == ROLE_SCHED_SWITCH && catalog->sources[i].names_waits;
    for (size_t i = 0; names_waits && i < catalog->source_count; i++) {
        struct source *source = &catalog->sources[i];
        source->stands_in_for_waits = source->role == ROLE_SCHED_SWITCH && !source->names_waits;
        catalog->has_wait_stand_ins |= source->stands_in_for_waits;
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
        .sources = calloc(recording->event_count + 1, sizeof(struct source)),
        .source_count = recording->event_count,
        .families = calloc(recording->event_count + 1, sizeof(struct family)),
        .big_endian = recording->big_endian,
        .is_preempt_rt = is_preempt_rt(recording->kernel_release),
    };
    if (!catalog->sources || !catalog->families)
        return -ENOMEM;

    for (size_t i = 0; i < catalog->source_count; i++)
        describe(catalog, &catalog->sources[i], &recording->events[i]);
    find_wait_stand_ins(catalog);

    for (size_t i = 0; i < catalog->family_count; i++) {
        struct family *family = &catalog->families[i];
        if (family->kind == OFFCPU_SOFTIRQ) {
            choose_thinned_ends(catalog, family);
            find_twins(catalog, family->entry);
            find_twins(catalog, family->thinned_entry);
        }
    }

    for (size_t i = 0; i < catalog->source_count; i++) {
        const struct source *source = &catalog->sources[i];
        struct family *family = source->family;
        if (family && source->role != ROLE_RAISE && source != family->entry && source != family->exit)
            family->has_spare_stacks |= source->has_stack;
    }
    return 0;
}

void catalog_deinit(struct catalog *catalog)
{
    free(catalog->sources);
    free(catalog->families);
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

bool family_has_both_ends(const struct family *family)
{
    return family->entry && family->exit;
}

bool family_is_pairable(const struct family *family)
{
    return family_has_both_ends(family) && family->entry->has_every_event && family->exit->has_every_event;
}

bool family_has_stack(const struct family *family)
{
    return family->entry->has_stack || family->exit->has_stack;
}
