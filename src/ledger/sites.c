#include "ledger/sites.h"

#include "ledger/filter.h"

/* kallsyms has no sizes. A lock further into a variable than this is more likely on the heap. */
#define MAX_SYMBOL_OFFSET 0x4000

static const char *const locking_code[] = {
    /* Tracing */
    "perf_trace_*",
    "perf_tp_event*",
    "trace_contention_*",
    "trace_contended_*",
    "trace_event_*",
    "__traceiter_*",
    "__do_trace_*",
    "__trace_conten*",
    "__bpf_trace_*",
    /* Spinning locks. The first of their functions also bears the name of its section. */
    "_raw_spin_*",
    "_raw_read_*",
    "_raw_write_*",
    "__raw_spin_*",
    "do_raw_*",
    "queued_*",
    "native_queued_*",
    "__pv_queued_*",
    "pv_queued_*",
    "__raw_callee_save_*",
    "resilient_queued_*",
    "__lock_text_start",
    "__sched_text_start",
    /* Mutexes */
    "mutex_lock*",
    "_mutex_lock*",
    "__mutex_*",
    "mutex_unlock",
    "ww_mutex_*",
    "__ww_mutex_*",
    /* Semaphores */
    "down",
    "down_read*",
    "down_write*",
    "down_interruptible",
    "down_killable",
    "down_timeout",
    "downgrade_write",
    "__down*",
    "___down*",
    "up",
    "up_read*",
    "up_write",
    "__up",
    "__up_*",
    "rwsem_*",
    "percpu_down_*",
    "__percpu_down_*",
    "percpu_up_*",
    "__percpu_up_*",
    "percpu_rwsem_*",
    /* PREEMPT_RT */
    "rt_mutex_*",
    "__rt_mutex_*",
    "rtlock_*",
    "rt_spin_*",
    "rt_read_*",
    "rt_write_*",
    "rwbase_*",
    "__rwbase_*",
    NULL,
};

static const char *const section_ends[] = {"_end",    "_etext",        "_edata",     "_einittext", "__bss_stop",
                                           "__brk_*", "__per_cpu_end", "__init_end", NULL};

void sites_init(struct sites *sites, const struct offcpu_query *query, struct texts *texts)
{
    *sites = (struct sites){.query = query, .texts = texts};
    table_init(&sites->releases, sizeof(uint64_t), sizeof(struct release));
}

void sites_deinit(struct sites *sites)
{
    table_deinit(&sites->releases, NULL);
}

/* Returns the number of frames if there is no caller. */
static size_t depth_of_caller(struct sites *sites, const struct offcpu_record *record)
{
    size_t depth = 0;
    while (depth < record->kernel_frame_count && is_one_of(frame_name(record, depth), locking_code))
        depth++;
    sites->has_looked_up |= record->kernel_frame_count > 0;
    sites->has_symbols |= record->kernel_frame_count && *frame_name(record, 0);
    return depth;
}

static text_id judge_stack(struct sites *sites, const struct offcpu_record *record)
{
    size_t depth = depth_of_caller(sites, record);
    if (!passes_lock_stack(sites->query, record))
        return SITE_REJECTED;
    uint64_t offset;
    const char *caller = depth < record->kernel_frame_count ? frame_name_and_offset(record, depth, &offset) : "";
    return *caller ? texts_intern_symbol(sites->texts, caller, offset) : NO_TEXT;
}

static text_id symbol_of_lock(struct sites *sites, const struct step *step)
{
    const struct offcpu_symbols *symbols = step->record->symbols;
    uint64_t offset = 0;
    const char *name = symbols ? symbols->find(symbols->context, step->subject, &offset) : NULL;
    sites->has_looked_up = true;
    sites->has_symbols |= name != NULL;
    if (!name || offset > MAX_SYMBOL_OFFSET || is_one_of(name, section_ends))
        return NO_TEXT;
    return texts_intern_symbol(sites->texts, name, offset);
}

text_id sites_begin(struct sites *sites, const struct step *step)
{
    const struct offcpu_query *query = sites->query;
    if (!passes_lock_type(query, step->detail))
        return SITE_REJECTED;

    bool wants_symbol = query->grouping == OFFCPU_BY_ADDRESS || query->locks.count;
    text_id symbol = wants_symbol ? symbol_of_lock(sites, step) : NO_TEXT;
    if (!passes_lock(query, step->subject, texts_get(sites->texts, symbol)))
        return SITE_REJECTED;
    if (query->grouping != OFFCPU_BY_CALLER && !query->lock_frames.count)
        return symbol;

    struct memo_slot *slot = stack_memo_slot(&sites->callers, step->record);
    if (!slot->is_set)
        slot->value = judge_stack(sites, step->record);
    slot->is_set = true;
    return slot->value == SITE_REJECTED || query->grouping == OFFCPU_BY_CALLER ? slot->value : symbol;
}

static text_id stack_of_owner(struct sites *sites, const struct offcpu_record *record)
{
    size_t caller_depth = depth_of_caller(sites, record);
    for (size_t depth = record->kernel_frame_count; sites->has_symbols && depth > caller_depth; depth--)
        texts_add_frame(sites->texts, frame_name(record, depth - 1));
    return texts_take(sites->texts);
}

void sites_release(struct sites *sites, const struct step *step)
{
    /* Locks whose addresses the kernel hid cannot be told apart. */
    if (!step->subject)
        return;
    struct memo_slot *slot = stack_memo_slot(&sites->owner_stacks, step->record);
    if (!slot->is_set)
        slot->value = stack_of_owner(sites, step->record);
    slot->is_set = true;

    struct release *release = table_obtain(&sites->releases, &step->subject);
    if (release)
        *release = (struct release){step->subject, step->place.time, step->tid, slot->value};
    else
        sites->out_of_memory = true;
}

const struct release *sites_owner(const struct sites *sites, const struct interval *wait)
{
    const struct release *release = table_find(&sites->releases, &wait->entry.subject);
    bool has_lock = !wait->wait.is_unfinished && !wait->has_failed;
    return release && has_lock && release->time >= wait->thread.time ? release : NULL;
}
