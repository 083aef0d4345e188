#include "trace/locksites.h"

#include "model/locks.h"

#define MAX_OWNER_FRAMES 64

struct release {
    uint64_t address;
    uint64_t time;
    const struct thread *thread;
    const char *frames;
};

/* clang-format off */
static const char *const locking_code[] = {
    /* Tracing */
    "perf_trace_*", "perf_tp_event*", "trace_contention_*", "trace_contended_*", "trace_event_*", "__traceiter_*",
    "__do_trace_*", "__trace_conten*", "__bpf_trace_*",
    /* Spinning locks. The first of their functions also bears the name of its section. */
    "_raw_spin_*", "_raw_read_*", "_raw_write_*", "__raw_spin_*", "do_raw_*", "queued_*", "native_queued_*",
    "__pv_queued_*", "pv_queued_*", "__raw_callee_save_*", "resilient_queued_*", "__lock_text_start",
    "__sched_text_start",
    /* Mutexes */
    "mutex_lock*", "_mutex_lock*", "__mutex_*", "mutex_unlock", "ww_mutex_*", "__ww_mutex_*",
    /* Semaphores */
    "down", "down_read*", "down_write*", "down_interruptible", "down_killable", "down_timeout", "downgrade_write",
    "__down*", "___down*", "up", "up_read*", "up_write", "__up", "__up_*", "rwsem_*", "percpu_down_*",
    "__percpu_down_*", "percpu_up_*", "__percpu_up_*", "percpu_rwsem_*",
    /* PREEMPT_RT */
    "rt_mutex_*", "__rt_mutex_*", "rtlock_*", "rt_spin_*", "rt_read_*", "rt_write_*", "rwbase_*", "__rwbase_*", NULL,
};
/* clang-format on */

/* An owner's stack is taken while it wakes a waiter, or while it sleeps. */
static const char *const scheduler_code[] = {"try_to_wake_up", "wake_up_*",         "__schedule",
                                             "schedule",       "preempt_schedule*", NULL};
/* perf stops at these, which say no more than the lock's name. */
static const char *const run_queue_locking[] = {"raw_spin_rq_lock*",
                                                "_raw_spin_rq_lock*",
                                                "task_rq_lock",
                                                "_task_rq_lock",
                                                "__task_rq_lock",
                                                "___task_rq_lock",
                                                NULL};

bool is_locking_code(const char *name)
{
    return is_one_of(name, locking_code) || is_one_of(name, run_queue_locking);
}

void lock_sites_deinit(struct lock_sites *sites)
{
    table_deinit(&sites->sites);
    table_deinit(&sites->releases);
}

/* Returns the number of frames if there is no caller. */
static size_t depth_of_caller(struct lock_sites *sites, const struct offcpu_record *record)
{
    size_t depth = 0;
    while (depth < record->kernel_frame_count && is_one_of(frame_name(record, depth), locking_code))
        depth++;
    sites->has_looked_up |= record->kernel_frame_count > 0;
    sites->has_symbols |= record->kernel_frame_count && *frame_name(record, 0);
    return depth;
}

static const char *caller_of(struct lock_sites *sites, const struct offcpu_record *record)
{
    size_t depth = depth_of_caller(sites, record);
    uint64_t offset;
    const char *caller = depth < record->kernel_frame_count ? frame_name_and_offset(record, depth, &offset) : "";
    return *caller ? texts_intern(sites->texts, caller, offset) : NULL;
}

static const char *calling_function(struct lock_sites *sites, const struct offcpu_record *record)
{
    size_t depth = depth_of_caller(sites, record);
    while (depth < record->kernel_frame_count && is_locking_code(frame_name(record, depth)))
        depth++;
    return depth < record->kernel_frame_count ? texts_intern(sites->texts, frame_name(record, depth), 0) : NULL;
}

static const char *symbol_of_lock(struct lock_sites *sites, const struct event *event)
{
    const struct offcpu_symbols *symbols = event->record->symbols;
    uint64_t offset = 0;
    const char *name = symbols ? symbols->find(symbols->context, event->subject, &offset) : NULL;
    sites->has_looked_up = true;
    sites->has_symbols |= name != NULL;
    if (!name || !is_in_variable(name, offset))
        return NULL;
    return texts_intern(sites->texts, name, offset);
}

static const char *frames_above(struct lock_sites *sites, const struct offcpu_record *record, size_t innermost)
{
    for (size_t depth = record->kernel_frame_count; sites->has_symbols && depth > innermost; depth--)
        texts_add_frame(sites->texts, frame_name(record, depth - 1), false);
    return texts_take(sites->texts);
}

static const char *all_frames(struct lock_sites *sites, const struct offcpu_record *record)
{
    depth_of_caller(sites, record); /* to find out whether there are symbols */
    return frames_above(sites, record, 0);
}

static const char *owner_frames(struct lock_sites *sites, const struct offcpu_record *record)
{
    size_t depth = depth_of_caller(sites, record);
    while (depth < record->kernel_frame_count &&
           (is_one_of(frame_name(record, depth), scheduler_code) || is_locking_code(frame_name(record, depth))))
        depth++;
    return frames_above(sites, record, depth);
}

static const char *remembered(struct lock_sites *sites, struct stack_memo *memo, const struct offcpu_record *record,
                              const char *(*describe)(struct lock_sites *, const struct offcpu_record *))
{
    struct memo_slot *slot = stack_memo_slot(memo, record);
    if (!slot->is_set)
        slot->text = describe(sites, record);
    slot->is_set = true;
    return slot->text;
}

static const struct site *keep_site(struct lock_sites *sites, const struct site *wanted)
{
    if (!wanted->caller && !wanted->kernel_frames && !wanted->lock_symbol)
        return NULL;
    const struct site *site = TABLE_OBTAIN(&sites->sites, struct site, wanted);
    sites->out_of_memory |= !site;
    return site;
}

const struct site *lock_sites_begin(struct lock_sites *sites, const struct event *event)
{
    const struct span_request *request = sites->request;
    const struct site wanted = {
        .caller = request->wants_callers ? remembered(sites, &sites->callers, event->record, caller_of) : NULL,
        .kernel_frames =
            request->wants_kernel_frames ? remembered(sites, &sites->kernel_frames, event->record, all_frames) : NULL,
        .lock_symbol = request->wants_lock_symbols ? symbol_of_lock(sites, event) : NULL,
    };
    return keep_site(sites, &wanted);
}

static void find_owner(struct lock_sites *sites, const struct event *event, const struct threads *threads,
                       bool big_endian, struct sum *sum)
{
    const struct own_record *own = &sum->record;
    sum->wait.owner = own->values[OWN_OWNER] ? threads_find(threads, (int32_t)own->values[OWN_OWNER]) : NULL;
    if (!sum->wait.owner || !own->owner_stack_size)
        return;
    uint64_t frames[MAX_OWNER_FRAMES];
    struct offcpu_record record = {.kernel_frames = frames, .symbols = event->record->symbols};
    const struct payload stack = {own->owner_stack, own->owner_stack_size, big_endian};
    for (size_t i = 0;
         i < MAX_OWNER_FRAMES &&
         payload_number(&stack, (struct payload_field){(uint32_t)(i * sizeof(*frames)), sizeof(*frames)}, &frames[i]);
         i++)
        record.kernel_frame_count++;
    sum->wait.owner_frames = remembered(sites, &sites->owner_frames, &record, owner_frames);
}

void lock_sites_describe(struct lock_sites *sites, const struct event *event, const struct threads *threads,
                         bool big_endian, struct sum *sum)
{
    texts_add(sites->texts, sum->record.name, sum->record.name_length);
    struct site wanted = {.lock_symbol = texts_take(sites->texts)};
    wanted.caller = remembered(sites, &sites->callers, event->record, calling_function);
    if (sites->request->wants_kernel_frames)
        wanted.kernel_frames = remembered(sites, &sites->kernel_frames, event->record, all_frames);
    sum->span.site = keep_site(sites, &wanted);
    find_owner(sites, event, threads, big_endian, sum);
}

void lock_sites_release(struct lock_sites *sites, const struct event *event)
{
    /* Locks whose addresses the kernel hid cannot be told apart. */
    if (!event->subject)
        return;
    struct release *release = TABLE_OBTAIN(&sites->releases, struct release, &event->subject);
    sites->out_of_memory |= !release;
    if (release)
        *release = (struct release){event->subject, event->place.time, event->thread,
                                    remembered(sites, &sites->owner_frames, event->record, owner_frames)};
}

struct lock_wait lock_sites_wait(const struct lock_sites *sites, const struct interval *interval)
{
    struct lock_wait wait = interval->wait;
    const struct release *release = table_find(&sites->releases, &wait.address);
    if (release && !wait.is_unfinished && !interval->has_failed && release->time >= interval->place.time) {
        wait.owner = release->thread;
        wait.owner_frames = release->frames;
    }
    return wait;
}
