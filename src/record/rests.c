#include "record/rests.h"

#include "bpf/shared.h"
#include "decode/sleepcode.h"

/* A request from before the start, or one whose client has gone on sending, makes a blocked sleep look idle. */
#define LEAST_IDLE_LEAD 3
#define MAX_IDLE_LEAD 64
#define LOOKED_AT_FRAMES 4

static struct sleeping_place *place_of(struct rests *rests, uint64_t hash)
{
    struct sleeping_place *place = &rests->places[hash * GOLDEN_RATIO >> (64 - REMEMBERED_PLACE_BITS)];
    uint32_t key = (uint32_t)(hash ^ hash >> 32);
    if (place->key != key)
        *place = (struct sleeping_place){key, 0};
    return place;
}

static bool is_in_scheduler(struct processes *processes, const struct own_sample *sample)
{
    for (size_t i = 0; i < sample->stack.user_frame_count && i < LOOKED_AT_FRAMES; i++) {
        char room[MAX_NAME_SIZE];
        if (processes->unwound.places[i].binary &&
            is_runtimes_rest(processes_name_frame(processes, sample->place.pid, i, room).function))
            return true;
    }
    return false;
}

bool rests_judge(struct rests *rests, struct processes *processes, const struct own_sample *sample)
{
    const uint64_t *values = sample->record.values;
    uint64_t call = (values[OWN_FLAGS] & OWN_CALL_BITS) >> OWN_CALL_SHIFT;
    bool is_blocked = values[OWN_FLAGS] & OWN_IS_BLOCKED;
    if (values[OWN_KIND] != OWN_KIND_TIMES || (call != CALL_FUTEX && call != CALL_POLL) ||
        !(values[OWN_FLAGS] & OWN_SERVES_TCP) || values[OWN_FLAGS] & OWN_IS_MUTEX || values[OWN_IO_NS])
        return false;
    uint64_t of_process = (uint64_t)sample->place.pid * CALL_COUNT + call;
    if (!sample->stack.size || !sample->stack.user_frame_count)
        return is_blocked && place_of(rests, of_process)->idle_lead;

    uint64_t hash = of_process;
    for (size_t i = 0; i < sample->stack.user_frame_count; i++)
        hash = (hash ^ sample->stack.user_frames[i]) * GOLDEN_RATIO + 1;
    struct sleeping_place *place = place_of(rests, hash);
    bool is_rest = is_blocked && (place->idle_lead >= LEAST_IDLE_LEAD || is_in_scheduler(processes, sample));
    if (is_blocked ? !is_rest && place->idle_lead > -MAX_IDLE_LEAD : place->idle_lead < MAX_IDLE_LEAD)
        place->idle_lead += is_blocked ? -1 : 1;
    if (is_blocked)
        place_of(rests, of_process)->idle_lead = is_rest;
    return is_rest;
}
