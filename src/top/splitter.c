#include "top/splitter.h"

struct crossing {
    uint64_t kind;
    int64_t tid;
    uint64_t start;
};

void splitter_deinit(struct splitter *splitter)
{
    interval_free(splitter->current.interval);
    interval_free(splitter->next.interval);
    table_deinit(&splitter->crossed);
    cgroup_paths_deinit(&splitter->cgroups);
    live_tasks_deinit(&splitter->tasks);
}

bool splitter_open(struct splitter *splitter, uint64_t start)
{
    struct numbered_interval *opened = splitter->current.interval ? &splitter->next : &splitter->current;
    if (splitter->current.interval)
        interval_set_end(splitter->current.interval, start);
    splitter->cut = start;
    *opened = (struct numbered_interval){interval_new(&splitter->options, start), splitter->current.number + 1};
    return opened->interval;
}

struct live_interval *splitter_close(struct splitter *splitter)
{
    const struct numbered_interval closed = splitter->current;
    splitter->current = splitter->next;
    splitter->next = (struct numbered_interval){0};
    table_deinit(&splitter->crossed);

    live_tasks_forget_before(&splitter->tasks, closed.number);
    cgroup_paths_sweep(&splitter->cgroups);
    processes_sweep(splitter->processes);
    return closed.interval;
}

static struct numbered_interval interval_at(const struct splitter *splitter, uint64_t time)
{
    return splitter->next.interval && time >= splitter->cut ? splitter->next : splitter->current;
}

static void pass_on(struct splitter *splitter, struct numbered_interval to, const struct own_sample *sample,
                    struct user_frames frames)
{
    live_tasks_introduce(&splitter->tasks, to, sample->place.tid);
    live_tasks_introduce(&splitter->tasks, to, (int32_t)sample->record.values[OWN_OWNER]);
    interval_add_sample(to.interval, sample,
                        cgroup_paths_find(&splitter->cgroups, sample->cgroup, sample->place.tid, NULL), frames);
}

static void pass_on_earlier_part(struct splitter *splitter, struct own_sample sample, struct user_frames frames)
{
    uint64_t *values = sample.record.values;
    const struct crossing key = {values[OWN_KIND], sample.place.tid, values[OWN_START]};
    if (values[OWN_FLAGS] & OWN_IS_OPEN && table_find(&splitter->crossed, &key))
        return;
    if (!(values[OWN_FLAGS] & OWN_IS_OPEN))
        splitter->tasks.out_of_memory |= !TABLE_OBTAIN(&splitter->crossed, struct crossing, &key);
    values[OWN_FLAGS] |= OWN_GOES_ON;
    pass_on(splitter, splitter->current, &sample, frames);
}

static void split(struct splitter *splitter, const struct own_sample *sample, struct user_frames frames)
{
    const uint64_t *values = sample->record.values;
    bool is_status = sample->place.tid < 0;
    const struct numbered_interval to = interval_at(splitter, is_status ? sample->place.time : values[OWN_END]);
    bool crosses = to.interval == splitter->next.interval && !is_status && values[OWN_START] < splitter->cut;
    if (crosses)
        pass_on_earlier_part(splitter, *sample, frames);
    if (!crosses || !(values[OWN_FLAGS] & OWN_IS_OPEN))
        pass_on(splitter, to, sample, frames);
}

/* Of the stack that has just been unwound */
static struct user_frames name_frames(struct splitter *splitter, int32_t pid, const struct sample_stack *stack)
{
    char *room = splitter->generated_names;
    const char *last_room = room + GENERATED_NAMES_SIZE - MAX_NAME_SIZE;
    for (size_t i = 0; i < stack->user_frame_count; i++) {
        struct offcpu_frame *frame = &splitter->frames[i];
        *frame = processes_name_frame(splitter->processes, pid, i, room);
        if (frame->function == room && room + strlen(room) < last_room)
            room += strlen(room) + 1;
        else if (frame->function == room)
            frame->function = "";
    }
    return (struct user_frames){splitter->frames, stack->user_frame_count};
}

static void take_sample(void *splitter, const struct own_sample *sample)
{
    split(splitter, sample, name_frames(splitter, sample->place.pid, &sample->stack));
}

static void take_tick(void *context, const struct offcpu_place *place, uint64_t period,
                      const struct sample_stack *stack)
{
    interval_add_tick(interval_at(context, place->time).interval, place, period, stack,
                      name_frames(context, place->pid, stack));
}

static void take_loss(void *context, const struct offcpu_place *place, uint64_t count)
{
    interval_add_record(interval_at(context, place->time).interval,
                        &(struct offcpu_record){OFFCPU_LOST, *place, .lost = count});
}

static void take_thread(void *splitter, const struct offcpu_place *place, const char name[COMM_SIZE])
{
    live_tasks_add(&((struct splitter *)splitter)->tasks, place, name);
}

static void take_announcement(void *context, const struct offcpu_place *place, const struct entry *entry)
{
    struct splitter *splitter = context;
    if (splitter->current.interval)
        live_tasks_take_announcement(&splitter->tasks, interval_at(splitter, place->time), place, entry);
}

static void take_record(void *context, const struct offcpu_place *place, const struct perf_event_header *record)
{
    struct splitter *splitter = context;
    const int32_t *ids = (const int32_t *)(record + 1);
    if (record->type == PERF_RECORD_COMM && splitter->current.interval)
        live_tasks_rename(&splitter->tasks, interval_at(splitter, place->time),
                          &(struct offcpu_place){place->time, ids[0], ids[1], place->cpu}, (const char *)(ids + 2));
}

struct transcript splitter_transcript(struct splitter *splitter)
{
    return (struct transcript){
        splitter, take_sample, take_tick, take_loss, take_thread, take_announcement, .take_record = take_record};
}
