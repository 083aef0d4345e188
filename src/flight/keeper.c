#include "flight/keeper.h"

#include "os/clock.h"

#include <errno.h>
#include <unistd.h>

/* A program that runs again and again keeps its tables meanwhile. */
#define SWEEP_INTERVAL_NS UINT64_C(8000000000)

/* The keeper's transcript is that of the history's tape, with four takers replaced. */
static struct keeper *keeper_of(void *tape)
{
    return (struct keeper *)((char *)tape - offsetof(struct keeper, history.reel.tape));
}

static bool lacks_memory(const struct keeper *keeper)
{
    const struct history *history = &keeper->history;
    return keeper->tasks.out_of_memory || keeper->tasks.processes->out_of_memory || keeper->names.out_of_memory ||
           history->out_of_memory || history->reel.out_of_memory || history->roster.out_of_memory ||
           keeper->snapshot.out_of_memory || keeper->triggers.out_of_memory;
}

static struct sample_stack without_dump(const struct keeper *keeper, struct sample_stack stack)
{
    if (!keeper->keeps_dumps)
        stack.size = stack.register_count = stack.reaches_top = 0;
    return stack;
}

static void take_sample(void *context, const struct own_sample *sample)
{
    struct keeper *keeper = keeper_of(context);
    if (keeper->triggers.when_ns)
        triggers_take(&keeper->triggers, sample);
    bool is_status = sample->place.tid < 0 && sample->event != OWN_EVENT_REQUESTS;
    const struct transcript *to =
        !is_status && sample->record.values[OWN_FLAGS] & OWN_IS_OPEN ? &keeper->to_snapshot : &keeper->to_history;
    struct own_sample kept = *sample;
    kept.stack = without_dump(keeper, sample->stack);
    to->take_sample(to->context, &kept);
}

static void take_tick(void *context, const struct offcpu_place *place, uint64_t period,
                      const struct sample_stack *stack)
{
    const struct keeper *keeper = keeper_of(context);
    keeper->to_history.take_tick(keeper->to_history.context, place, period,
                                 (const struct sample_stack[]){without_dump(keeper, *stack)});
}

static void take_announcement(void *context, const struct offcpu_place *place, const struct entry *entry)
{
    struct keeper *keeper = keeper_of(context);
    enum entry_type type = entry->amounts.type;
    if (type == ENTRY_EXECUTED)
        triggers_forget_thread(&keeper->triggers, (int32_t)entry->amounts.source);
    else if (type == ENTRY_FORKED || type == ENTRY_ENDED || type == ENTRY_LEFT)
        triggers_forget_thread(&keeper->triggers, place->tid);
    keeper->to_history.take_announcement(keeper->to_history.context, place, entry);
}

static struct text text_of_array(const struct array *bytes)
{
    const char *start = bytes->count ? bytes->items : "";
    return (struct text){start, start + bytes->count};
}

static void end_segment(struct keeper *keeper, uint64_t time)
{
    struct processes *processes = keeper->tasks.processes;
    names_find_awaited(&keeper->names, processes);
    struct array names = names_take_part(&keeper->names, (uint32_t)(keeper->schedule.last_ns >> EPOCH_BITS));
    history_seal(&keeper->history, text_of_array(&names));
    array_deinit(&names);
    cgroup_paths_sweep(&keeper->tasks.cgroups);
    if (time < keeper->sweeps_at)
        return;
    keeper->sweeps_at = time + SWEEP_INTERVAL_NS;
    processes_sweep(processes);
    processes_set_clock(processes);
}

static void take_cut(void *context, uint64_t time)
{
    struct keeper *keeper = keeper_of(context);
    struct history *history = &keeper->history;
    if (history_is_segment_full(history))
        end_segment(keeper, time);
    keeper->to_history.take_cut(context, time);
    history_note_cut(history, time);
    reel_clear(&keeper->snapshot);

    triggers_hand_over(&keeper->triggers, &keeper->schedule, time);
    keeper->is_due = schedule_is_due(&keeper->schedule, time);
    keeper->is_short |= !history_forget_before(history, schedule_needed_from(&keeper->schedule, time));
    keeper->out_of_memory |= lacks_memory(keeper);
}

struct transcript keeper_init(struct keeper *keeper, const struct request *request, struct processes *processes)
{
    keeper->file.writer.descriptor = -1;
    keeper->history.roster.kernel = &keeper->file.kernel;
    keeper->to_history = reel_transcript(&keeper->history.reel);
    keeper->to_snapshot = reel_transcript(&keeper->snapshot);
    keeper->triggers = (struct triggers){request->when_ns, .recorder = getpid()};
    keeper->schedule = (struct schedule){request->last_ns, .when_ns = request->when_ns};
    keeper->keeps_dumps = request->keeps_dumps;

    struct transcript own = keeper->to_history;
    own.take_sample = take_sample;
    own.take_tick = take_tick;
    own.take_announcement = take_announcement;
    own.take_cut = take_cut;
    keeper->tasks = (struct tasks){own, processes, .names = &keeper->names};
    return tasks_transcript(&keeper->tasks);
}

void keeper_deinit(struct keeper *keeper)
{
    tasks_deinit(&keeper->tasks);
    names_deinit(&keeper->names);
    history_deinit(&keeper->history);
    array_deinit(&keeper->snapshot.bytes);
    triggers_deinit(&keeper->triggers);
    record_file_close(&keeper->file);
}

struct window keeper_plan_window(struct keeper *keeper, uint64_t end)
{
    names_find_awaited(&keeper->names, keeper->tasks.processes);
    uint64_t from = history_cut_before(&keeper->history, schedule_window_start(&keeper->schedule, end));
    /* The machine's clock may have been set since the recorder's start. */
    const struct moment now = moment_now();
    return (struct window){from, end, now.ns[CLOCK_REALTIME] - (now.ns[CLOCK_MONOTONIC] - from),
                           reel_content(&keeper->snapshot), text_of_array(&keeper->names.text)};
}

bool keeper_write(struct keeper *keeper, const struct window *window, const char *path, struct window_totals *totals)
{
    struct writer *writer = &keeper->file.writer;
    writer->error = lacks_memory(keeper) ? ENOMEM : 0;
    bool is_written = !writer->error && window_write(window, &keeper->history, &keeper->file, path, totals);
    /* Some file systems report a full disk only now. */
    if (is_written && close(writer->descriptor))
        writer->error = errno;
    writer->descriptor = is_written ? -1 : writer->descriptor;
    errno = writer->error;
    return !writer->error;
}
