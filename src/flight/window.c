#include "flight/window.h"

#include "base/saturate.h"
#include "base/texts.h"
#include "flight/clip.h"

/* The status, and those of locks and of requests */
#define STATUS_COUNT 3

struct status {
    struct own_sample sample; /* its period is 0 until one has come */
    char name[OWN_MAX_NAME];
};

struct crossing {
    uint64_t kind;
    int64_t tid;
    uint64_t start;
};

struct player {
    const struct window *window;
    struct window_totals *totals;
    struct history *history;
    struct record_file *file;
    struct transcript in;
    struct transcript roster;
    struct transcript out;

    uint64_t latest_cut;
    bool has_begun;
    struct status statuses[STATUS_COUNT];
    struct table crossed; /* what has come whole although it was open at the end */
    struct table cgroups;
    struct table binaries;
    struct texts paths;
    bool out_of_memory;
};

/* Returns whether the key is new. */
static bool add_key(struct player *player, struct table *table, const void *key, size_t size)
{
    size_t count = table->count;
    player->out_of_memory |= !table_obtain(table, key, size, size);
    return table->count > count;
}

static void write_statuses(struct player *player, uint64_t time, uint64_t flags)
{
    uint64_t *values = player->statuses->sample.record.values;
    values[OWN_FLAGS] |= flags;
    values[OWN_START] = player->window->from;
    values[OWN_WALL_TIME] = player->window->wall_time;
    for (struct status *status = player->statuses; status < player->statuses + STATUS_COUNT; status++) {
        status->sample.place.time = time;
        if (status->sample.period)
            player->out.take_sample(player->out.context, &status->sample);
    }
}

/* Each status tells what has happened since the cut before it. */
static void merge_status(struct status *status, const struct own_sample *sample)
{
    struct own_record merged = sample->record;
    for (enum own_field field = 0; field < OWN_NAME; field++) {
        uint64_t earlier = status->sample.record.values[field];
        uint64_t *value = &merged.values[field];
        bool is_count = field == OWN_COUNT || field == OWN_LOST_SAMPLES || field == OWN_LOST_CONNECTIONS ||
                        (field >= OWN_TASK_FAILURES && field <= OWN_DATA_FAILURES);
        *value = is_count ? *value + earlier : field == OWN_FLAGS ? *value | earlier : at_least(*value, earlier);
    }
    merged.values[OWN_FLAGS] &= sample->event == OWN_EVENT_STATUS ? ~(uint64_t)OWN_IS_LAST : UINT64_MAX;
    merged.name = memcpy(status->name, merged.name, merged.name_length);
    status->sample = (struct own_sample){sample->place, sample->event, sample->period, .record = merged};
}

static void list_binary(struct player *player, const struct mapping *mapping)
{
    if (!is_code(mapping) || !*mapping->id.text)
        return;
    struct {
        const char *path;
        unsigned char id[3 * WORD_SIZE];
    } key = {0};
    texts_add_printable(&player->paths, mapping->path);
    key.path = texts_take(&player->paths);
    build_id_to_bytes(&mapping->id, key.id);
    if (key.path && add_key(player, &player->binaries, &key, sizeof(key)))
        record_file_list_binary(player->file, key.path, &mapping->id);
}

static void begin(struct player *player)
{
    if (player->has_begun)
        return;
    player->has_begun = true;
    roster_introduce(&player->history->roster, &player->in);
    write_statuses(player, player->window->from, 0);
}

static struct offcpu_place within_window(const struct player *player, struct offcpu_place place)
{
    place.time = at_most(at_least(place.time, player->window->from), player->window->to);
    return place;
}

/* The totals come before the cut that they lead up to. */
static bool is_for_window(const struct player *player)
{
    return player->latest_cut >= player->window->from && player->latest_cut < player->window->to;
}

static void take_total(struct player *player, const struct own_sample *sample)
{
    if (sample->event != OWN_EVENT_SUM) {
        size_t index = sample->event == OWN_EVENT_STATUS ? 0 : sample->event == OWN_EVENT_LOCK_STATUS ? 1 : 2;
        merge_status(&player->statuses[index], sample);
        player->totals->is_lower_bound |= sample->record.values[OWN_LOST_THREADS] != 0;
        return;
    }
    struct own_sample placed = *sample;
    placed.place = within_window(player, sample->place);
    begin(player);
    player->totals->machine_softirq_ns += sample->record.values[OWN_KIND] == OWN_KIND_MACHINE ? sample->period : 0;
    player->out.take_sample(player->out.context, &placed);
}

/* A recording has no interrupt that reaches out of it. A request or a wake-up belongs to the time of its end. */
static bool is_kept(struct player *player, const struct own_sample *sample, bool *is_clipped)
{
    const uint64_t *values = sample->record.values;
    bool is_open = values[OWN_FLAGS] & OWN_IS_OPEN;
    bool starts_before = values[OWN_START] < player->window->from;
    bool ends_after = values[OWN_END] >= player->window->to && !is_open;
    if (sample->event == OWN_EVENT_REQUESTS || sample->event == OWN_EVENT_WAKEUP)
        return values[OWN_END] >= player->window->from && !ends_after;
    if (values[OWN_KIND] != OWN_KIND_TIMES && values[OWN_KIND] != OWN_KIND_LOCK)
        return !starts_before && !ends_after;
    if ((starts_before && values[OWN_END] <= player->window->from) || values[OWN_START] >= player->window->to)
        return false;
    *is_clipped = starts_before || ends_after;
    const struct crossing key = {values[OWN_KIND], sample->place.tid, values[OWN_START]};
    if (ends_after)
        add_key(player, &player->crossed, &key, sizeof(key));
    return !is_open || !table_find(&player->crossed, &key);
}

static void take_sample(void *context, const struct own_sample *sample)
{
    struct player *player = context;
    if (sample->place.tid < 0 && sample->event != OWN_EVENT_REQUESTS) {
        if (is_for_window(player))
            take_total(player, sample);
        return;
    }
    bool is_clipped = false;
    if (!is_kept(player, sample, &is_clipped))
        return;
    struct own_sample kept = *sample;
    unsigned char culprits[OWN_CULPRITS_SIZE];
    kept.place = within_window(player, sample->place);
    if (is_clipped)
        clip_sample(&kept, player->window->from, player->window->to, culprits);
    begin(player);
    player->totals->softirq_ns +=
        kept.record.values[OWN_KIND] == OWN_KIND_SOFTIRQ && kept.place.tid >= 0 ? kept.record.values[OWN_NS] : 0;
    player->out.take_sample(player->out.context, &kept);
}

static void take_tick(void *context, const struct offcpu_place *place, uint64_t period,
                      const struct sample_stack *stack)
{
    struct player *player = context;
    if (place->time < player->window->from || place->time >= player->window->to)
        return;
    begin(player);
    player->out.take_tick(player->out.context, place, period, stack);
}

static void take_loss(void *context, const struct offcpu_place *place, uint64_t count)
{
    struct player *player = context;
    if (!is_for_window(player))
        return;
    begin(player);
    player->totals->is_lower_bound = true;
    player->out.take_loss(player->out.context, (const struct offcpu_place[]){within_window(player, *place)}, count);
}

/* Where a change of the threads or their mappings goes; NULL for one after the end. */
static const struct transcript *route(struct player *player, const struct offcpu_place *place)
{
    if (place->time > player->window->to)
        return NULL;
    if (place->time >= player->window->from)
        begin(player);
    return player->has_begun ? &player->out : &player->roster;
}

static void take_thread(void *player, const struct offcpu_place *place, const char name[COMM_SIZE])
{
    const struct transcript *to = route(player, place);
    if (to)
        to->take_thread(to->context, place, name);
}

static void take_announcement(void *player, const struct offcpu_place *place, const struct entry *entry)
{
    const struct transcript *to = route(player, place);
    if (to)
        to->take_announcement(to->context, place, entry);
}

static void take_record(void *player, const struct offcpu_place *place, const struct perf_event_header *record)
{
    const struct transcript *to = route(player, place);
    if (to)
        to->take_record(to->context, place, record);
}

static void take_parent(void *player, int32_t pid, int32_t parent_pid)
{
    const struct transcript *to = route(player, &(struct offcpu_place){0});
    to->take_parent(to->context, pid, parent_pid);
}

static void take_mapping(void *context, const struct offcpu_place *place, const struct mapping *mapping)
{
    struct player *player = context;
    const struct transcript *to = route(player, place);
    if (to == &player->out)
        list_binary(player, mapping);
    if (to)
        to->take_mapping(to->context, place, mapping);
}

static void take_cgroup(void *context, uint64_t id, const char *path)
{
    struct player *player = context;
    if (add_key(player, &player->cgroups, &id, sizeof(id)))
        player->out.take_cgroup(player->out.context, id, path);
}

static void take_cut(void *context, uint64_t time)
{
    struct player *player = context;
    player->latest_cut = time;
    if (player->has_begun && time < player->window->to)
        writer_end_round(&player->file->writer);
}

static void take_names(void *context, struct text names)
{
    names_merge(&((struct player *)context)->file->names, names);
}

bool window_write(const struct window *window, struct history *history, struct record_file *file, const char *path,
                  struct window_totals *totals)
{
    struct player player = {window,
                            totals,
                            history,
                            file,
                            {&player, take_sample, take_tick, take_loss, take_thread, take_announcement, take_record,
                             take_parent, take_mapping, take_cgroup, take_cut},
                            roster_transcript(&history->roster),
                            .out = record_file_transcript(file)};
    file->writer.description.start = window->from;
    file->writer.description.wall_time = window->wall_time;
    if (!record_file_open(file, path))
        return false;
    history_play(history, window->from, &player.in, take_names);
    tape_play(window->snapshot, &player.in);
    take_names(&player, window->open_names);
    begin(&player);
    write_statuses(&player, window->to, OWN_IS_LAST);
    bool is_saved = record_file_save(file, window->to,
                                     !player.out_of_memory && !player.paths.out_of_memory && !history->out_of_memory &&
                                         !history->roster.out_of_memory);
    table_deinit(&player.crossed);
    table_deinit(&player.cgroups);
    table_deinit(&player.binaries);
    texts_deinit(&player.paths);
    return is_saved;
}
