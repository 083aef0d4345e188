#include "flight/triggers.h"

#include "base/saturate.h"
#include "decode/ownrequests.h"
#include "incidents/rhythm.h"
#include "model/requests.h"

struct watched_thread {
    uint64_t tid;
    struct rhythm rhythm;
    uint64_t stuck_since; /* by its oldest open request; 0 once it has moved on */
};

void triggers_deinit(struct triggers *triggers)
{
    table_deinit(&triggers->threads);
    parked_deinit(&triggers->parked);
    array_deinit(&triggers->found);
}

static void add_found(struct triggers *triggers, struct slowness slow)
{
    if (slow.end - slow.start < triggers->when_ns)
        return;
    struct slowness *found = array_append(&triggers->found, sizeof(*found));
    triggers->out_of_memory |= !found;
    if (found)
        *found = slow;
}

static struct watched_thread *find_thread(const struct triggers *triggers, int32_t tid)
{
    return table_find(&triggers->threads, &(uint64_t){(uint32_t)tid});
}

void triggers_forget_thread(struct triggers *triggers, int32_t tid)
{
    table_remove(&triggers->threads, &(uint64_t){(uint32_t)tid});
}

/* The requests that pile up behind a stuck thread are no news. */
static void take_slow_request(struct triggers *triggers, const struct slow_request *request, uint32_t port)
{
    struct slowness slow = slowness_of(request, port);
    struct watched_thread *reader = find_thread(triggers, request->reader);
    if (reader && !slow.is_open)
        reader->stuck_since = 0;
    if (request->ns < triggers->when_ns || request_was_parked(request))
        return;
    if (reader && slow.is_open)
        slow.start = reader->stuck_since = at_most(slow.start, reader->stuck_since ? reader->stuck_since : UINT64_MAX);
    add_found(triggers, slow);
}

static void take_requests(struct triggers *triggers, const struct own_record *record)
{
    const uint64_t *values = record->values;
    uint32_t port = (uint32_t)values[OWN_PORT];
    triggers->out_of_memory |= !parked_take(&triggers->parked, record, triggers->when_ns);
    if (values[OWN_FLAGS] & OWN_IS_UPSTREAM)
        return;
    struct text rest = own_requests_of(record);
    for (struct slow_request request; own_request_take(&rest, &request);)
        take_slow_request(triggers, &request, port);
    /* While the threshold is up, a slow one is only its sum's maximum. */
    if (!record->slow_requests_size)
        add_found(triggers, (struct slowness){values[OWN_END] - values[OWN_MAX_NS], values[OWN_END], .port = port});
}

static struct idle_sleeps idle_sleeps_of(const uint64_t *values)
{
    if (values[OWN_FLAGS] & (OWN_IS_FOR_LOCK | OWN_IS_MUTEX | OWN_IS_BLOCKED))
        return (struct idle_sleeps){0};
    bool is_one_wait = values[OWN_COUNT] <= 1 && values[OWN_NS] == values[OWN_END] - values[OWN_START];
    return (struct idle_sleeps){values[OWN_START], values[OWN_END] - (is_one_wait ? values[OWN_RUN_QUEUE_NS] : 0),
                                values[OWN_NS] - values[OWN_RUN_QUEUE_NS] - values[OWN_IO_NS], values[OWN_COUNT],
                                (enum sleep_call)((values[OWN_FLAGS] & OWN_CALL_BITS) >> OWN_CALL_SHIFT)};
}

static void take_times(struct triggers *triggers, const struct own_sample *sample)
{
    const uint64_t *values = sample->record.values;
    bool is_open = values[OWN_FLAGS] & OWN_IS_OPEN;
    /* The thread of a snapshot may have ended since. */
    struct watched_thread *thread =
        is_open ? find_thread(triggers, sample->place.tid)
                : TABLE_OBTAIN(&triggers->threads, struct watched_thread, &(uint64_t){(uint32_t)sample->place.tid});
    triggers->out_of_memory |= !thread && !is_open;
    if (!thread)
        return;
    const struct idle_sleeps sleeps = idle_sleeps_of(values);
    if (sleeps.ns && !is_open)
        thread->stuck_since = 0;
    if (values[OWN_FLAGS] & OWN_SERVES_TCP || (!sleeps.ns && !is_open))
        return;

    struct rhythm rhythm = thread->rhythm;
    const struct period stretch =
        sleeps.ns ? rhythm_take(&rhythm, &sleeps) : (struct period){rhythm.woke_at, values[OWN_END], 0};
    /* An open sleep comes again when it ends. */
    if (!is_open)
        thread->rhythm = rhythm;
    if (stretch.end > stretch.start && rhythm_is_broken_by(&rhythm, stretch.end - stretch.start))
        add_found(triggers, (struct slowness){stretch.start, stretch.end, 0, sample->place.tid, !sleeps.ns});
}

void triggers_take(struct triggers *triggers, const struct own_sample *sample)
{
    const uint64_t *values = sample->record.values;
    if (sample->event == OWN_EVENT_REQUESTS)
        take_requests(triggers, &sample->record);
    else if (values[OWN_KIND] == OWN_KIND_TIMES && !(values[OWN_FLAGS] & OWN_THREAD_HAS_ENDED) &&
             sample->place.tid > 0 && sample->place.pid != triggers->recorder)
        take_times(triggers, sample);
}

void triggers_hand_over(struct triggers *triggers, struct schedule *schedule, uint64_t cut)
{
    ARRAY_FOR_EACH (const struct slowness, slow, &triggers->found)
        schedule_take(schedule, slow);
    triggers->found.count = 0;
    parked_hand_over(&triggers->parked, schedule, cut);
}
