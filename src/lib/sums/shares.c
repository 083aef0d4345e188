#include "sums/shares.h"

#include "base/saturate.h"

/* A waiter is woken in its turn, so few releases fall into one wait. */
#define MAX_RELEASES 256
#define MAX_RELEASE_AGE_NS 2000000000
#define NS_PER_US 1000

static const char handover_name[] = "nobody (a woken waiter was on its way)";

/* The part that is being split, and what is left of it */
struct split {
    struct shares *shares;
    const struct sum *sum;
    const struct span *part;
    uint64_t rest_ns;
    /* Of the next piece */
    uint64_t start;
    uint64_t end;
};

void shares_deinit(struct shares *shares)
{
    wakeups_deinit(&shares->wakeups);
    array_deinit(&shares->pieces);
}

static void give(struct split *split, struct blame blame, uint64_t ns)
{
    ns = at_most(ns, split->rest_ns);
    struct piece *piece = ns ? array_append(&split->shares->pieces, sizeof(*piece)) : NULL;
    split->shares->out_of_memory |= ns && !piece;
    split->rest_ns -= ns;
    if (piece)
        *piece = (struct piece){blame, ns, split->start, split->end};
}

static const char *keep(struct shares *shares, struct text text)
{
    if (!text_length(text))
        return NULL;
    texts_add(&shares->threads->texts, text.at, text_length(text));
    return texts_take(&shares->threads->texts);
}

/* A zeroed one stands for nobody known. */
static const struct culprit *culprit_of(struct shares *shares, const struct own_culprit *own, enum blame_reason reason)
{
    bool is_task = own->role == OWN_HELD_CPU || own->role == OWN_WOKE_BY_TASK;
    const char *name = keep(shares, is_task && !own->tid ? text_of(OUTSIDER_NAME) : own->name);
    return threads_culprit(shares->threads, (struct culprit_key){is_task ? name : NULL, keep(shares, own->cgroup),
                                                                 is_task ? NULL : name, own->pid, own->tid, reason});
}

static void give_rest_to_nobody(struct split *split, enum blame_reason reason)
{
    if (split->rest_ns)
        give(split, (struct blame){.by = culprit_of(split->shares, &(struct own_culprit){0}, reason)}, split->rest_ns);
}

static void split_run_queue(struct split *split)
{
    const uint64_t *values = split->sum->record.values;
    if (values[OWN_THROTTLED_NS]) {
        struct own_culprit quota = sum_culprit(split->sum, OWN_QUOTA);
        quota.name = text_of("CPU quota");
        give(split, (struct blame){.by = culprit_of(split->shares, &quota, BLAME_RUN_QUEUE)}, values[OWN_THROTTLED_NS]);
    }
    give(split, (struct blame){0}, values[OWN_WAKEUP_NS]);
    struct text rest = sum_culprits(split->sum);
    for (struct own_culprit own; own_culprit_take(&rest, &own);) {
        if (own.role == OWN_HELD_CPU)
            give(split,
                 (struct blame){culprit_of(split->shares, &own, BLAME_RUN_QUEUE),
                                .worth_ns = (float)own.step_us * NS_PER_US},
                 own.ns);
    }
    give_rest_to_nobody(split, BLAME_RUN_QUEUE);
}

static double handover_share(const struct wakeup *release)
{
    return release->handover_ns ? (double)release->handover_ns / (double)release->waited_ns : 0;
}

static void give_to_release(struct split *split, const struct wakeup *release, uint64_t ns, double worth_ns)
{
    struct threads *threads = split->shares->threads;
    uint64_t handover_ns = release->was_free ? saturating_round((double)ns * handover_share(release)) : 0;
    if (handover_ns)
        give(
            split,
            (struct blame){threads_culprit(threads, (struct culprit_key){.name = handover_name, .reason = BLAME_MUTEX}),
                           .worth_ns = (float)worth_ns},
            handover_ns);
    give(split,
         (struct blame){threads_blame(threads, release->waker, BLAME_MUTEX, release->end), release->stack,
                        (float)worth_ns},
         saturating_difference(ns, handover_ns));
}

/* The waits that go to one drawn release are all right or all wrong: see stacks.c. */
static void give_by_lot(struct split *split, struct wakeup *release, uint64_t ns)
{
    give_to_release(split, release, ns, 2 * release->given_ns + (double)ns);
    release->given_ns += (double)ns;
}

/* The latest first. Returns their number. */
static size_t list_releases(const struct split *split, uint32_t mutex, struct wakeup *releases[MAX_RELEASES])
{
    const struct wakeups *wakeups = &split->shares->wakeups;
    uint64_t start = split->part->place.time;
    size_t count = 0;
    struct wakeup *release = mutex ? wakeups_latest(wakeups, mutex, 0) : NULL;
    for (size_t i = 0; release && i < MAX_RELEASES && saturating_difference(start, release->end) < MAX_RELEASE_AGE_NS;
         i++, release = wakeups_before(wakeups, release)) {
        if (release->waker == split->part->thread)
            continue;
        releases[count++] = release;
        if (release->end < start && release->stands_in)
            break;
    }
    return count;
}

static void split_one_mutex_wait(struct split *split, struct wakeup *const *releases, size_t count)
{
    const struct span *part = split->part;
    struct wakeup *stand_in = NULL;
    for (size_t i = 0; i < count; i++) {
        struct wakeup *release = releases[i];
        stand_in = stand_in || !release->stands_in ? stand_in : release;
        split->start = release->start > part->place.time ? release->start : part->place.time;
        /* The wake-up takes a moment longer than the release. */
        split->end = release->woken == part->place.tid ? part->end : at_most(release->end, part->end);
        /* During a handover, others can have held it unseen: see bpf/pots.bpf.h. */
        if (release->end > split->start && split->end > split->start)
            give_to_release(split, release, split->end - split->start,
                            handover_share(release) * (double)release->handover_ns);
    }
    split->start = part->place.time;
    split->end = part->end;
    if (stand_in && split->rest_ns)
        give_by_lot(split, stand_in, split->rest_ns);
}

/* When they waited is unknown, so the releases that were drawn meanwhile share them by weight. */
static void split_mutex_waits(struct split *split, struct wakeup *const *releases, size_t count)
{
    double weight_ns = 0;
    size_t taken = 0;
    for (; taken < count && (weight_ns == 0 || releases[taken]->end >= split->part->place.time); taken++)
        weight_ns += (double)releases[taken]->weight_ns;
    for (size_t i = 0; i < taken && weight_ns > 0; i++) {
        double own_ns = (double)releases[i]->weight_ns;
        give_by_lot(split, releases[i], saturating_round((double)split->rest_ns * own_ns / weight_ns));
        weight_ns -= own_ns;
    }
}

static offcpu_stack stack_of_waker(const struct split *split, uint32_t mutex, int32_t waker)
{
    const struct wakeups *wakeups = &split->shares->wakeups;
    const struct span *part = split->part;
    const struct wakeup *wakeup = wakeups_latest(wakeups, mutex, part->place.tid);
    for (size_t i = 0; wakeup && wakeup->end > part->place.time && i < MAX_RELEASES;
         i++, wakeup = wakeups_before(wakeups, wakeup)) {
        if (wakeup->woken == part->place.tid && wakeup->waker->tid == waker)
            return wakeup->stack;
    }
    return OFFCPU_EMPTY_STACK;
}

static void split_blocked(struct split *split)
{
    uint32_t mutex = (uint32_t)sum_culprit(split->sum, OWN_MUTEX).tid;
    bool is_mutex = split->part->activity == ACTIVITY_MUTEX;
    if (is_mutex) {
        struct wakeup *releases[MAX_RELEASES];
        size_t count = list_releases(split, mutex, releases);
        (sum_is_one_wait(split->sum) ? split_one_mutex_wait : split_mutex_waits)(split, releases, count);
    }
    struct own_culprit waker = sum_culprit(split->sum, OWN_WOKE_BY_TASK);
    waker = waker.role ? waker : sum_culprit(split->sum, OWN_WOKE_BY_INTERRUPT);
    if (waker.role && !split->shares->pieces.count)
        give(
            split,
            (struct blame){culprit_of(split->shares, &waker, BLAME_WAKEUP), stack_of_waker(split, mutex, waker.tid), 0},
            split->rest_ns);
    if (split->part->activity != ACTIVITY_IO_WAIT)
        give_rest_to_nobody(split, is_mutex ? BLAME_MUTEX : BLAME_WAKEUP);
}

const struct culprit *shares_memory_culprit(struct shares *shares, const struct sum *sum)
{
    const struct own_culprit limit = sum_culprit(sum, OWN_MEMORY_LIMIT);
    return culprit_of(shares, &limit, BLAME_MEMORY);
}

void shares_split(struct shares *shares, const struct sum *sum, const struct span *part)
{
    struct split split = {shares, sum, part, part->net_ns, part->place.time, part->end};
    shares->pieces.count = 0;
    if (part->activity == ACTIVITY_RUN_QUEUE)
        split_run_queue(&split);
    else if (part->call == CALL_MEMORY)
        give(&split, (struct blame){.by = shares_memory_culprit(shares, sum)}, part->net_ns);
    else if (activity_is_stall(part->activity))
        split_blocked(&split);
    give(&split, (struct blame){0}, split.rest_ns);
}
