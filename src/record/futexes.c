#include "record/futexes.h"

#include "bpf/shared.h"
#include "decode/sleepcode.h"

#include <string.h>

/* The JVM's locks lie deepest. */
#define LOOKED_AT_FRAMES 12
#define HINT_FLAGS (OWN_IS_MUTEX | OWN_IS_PLAIN_FUTEX)

static uint32_t judge_by_stack(struct processes *processes, const struct own_sample *sample)
{
    enum futex_use use = FUTEX_USE_UNKNOWN;
    enum futex_use previous = FUTEX_USE_UNKNOWN;
    bool is_parked = false;
    bool has_named_acquirer = false;
    for (size_t i = 0; i < sample->stack.user_frame_count && i < LOOKED_AT_FRAMES && use != FUTEX_USE_MUTEX; i++) {
        /* Only a parked Java thread has a lock among its generated code. */
        if (!processes->unwound.places[i].binary && !is_parked)
            continue;
        char room[MAX_NAME_SIZE];
        const char *function = processes_name_frame(processes, sample->place.pid, i, room).function;
        enum futex_use of_frame = futex_use_of(function);
        has_named_acquirer |= previous == FUTEX_USE_JAVA_ACQUIRE && *function && strcmp(function, "Interpreter") != 0;
        previous = of_frame;
        is_parked |= of_frame == FUTEX_USE_JAVA_PARK;
        use = of_frame > use ? of_frame : use;
    }
    uint32_t hint = sample->record.values[OWN_FLAGS] & HINT_FLAGS;
    if (use == FUTEX_USE_MUTEX || (use == FUTEX_USE_CONDITION && hint == HINT_FLAGS) ||
        (use == FUTEX_USE_JAVA_ACQUIRE && has_named_acquirer))
        return OWN_IS_MUTEX;
    if (is_parked && use != FUTEX_USE_JAVA_IDLE)
        return OWN_IS_UNSURE;
    return use == FUTEX_USE_UNKNOWN ? hint & OWN_IS_MUTEX : 0;
}

static uint32_t key_of(int32_t id, bool is_process, uint64_t flags)
{
    return (uint32_t)id << 3 | is_process << 2 | !!(flags & OWN_IS_MUTEX) << 1 | !!(flags & OWN_IS_PLAIN_FUTEX);
}

static struct futex_verdict *place_of(struct futexes *futexes, uint32_t key)
{
    return &futexes->verdicts[key * GOLDEN_RATIO >> (64 - REMEMBERED_VERDICT_BITS)];
}

static void remember(struct futexes *futexes, const struct own_sample *sample, uint32_t verdict)
{
    uint64_t flags = sample->record.values[OWN_FLAGS];
    const uint32_t keys[] = {key_of(sample->place.tid, false, flags), key_of(sample->place.pid, true, flags)};
    for (size_t i = 0; i < sizeof(keys) / sizeof(*keys); i++) {
        struct futex_verdict *place = place_of(futexes, keys[i]);
        if (flags & OWN_IS_DRAWN || place->key != keys[i])
            *place = (struct futex_verdict){keys[i], verdict};
    }
}

static uint32_t recall(struct futexes *futexes, const struct own_sample *sample)
{
    uint64_t flags = sample->record.values[OWN_FLAGS];
    const uint32_t keys[] = {key_of(sample->place.tid, false, flags), key_of(sample->place.pid, true, flags)};
    for (size_t i = 0; i < sizeof(keys) / sizeof(*keys); i++) {
        if (place_of(futexes, keys[i])->key == keys[i])
            return place_of(futexes, keys[i])->flags;
    }
    return flags & OWN_IS_MUTEX;
}

void futexes_judge(struct futexes *futexes, struct processes *processes, struct own_sample *sample)
{
    uint64_t *flags = &sample->record.values[OWN_FLAGS];
    if (sample->record.values[OWN_KIND] != OWN_KIND_TIMES || (*flags & OWN_CALL_BITS) >> OWN_CALL_SHIFT != CALL_FUTEX)
        return;
    bool has_frames = sample->stack.size && sample->stack.user_frame_count;
    uint32_t verdict = has_frames ? judge_by_stack(processes, sample) : recall(futexes, sample) | OWN_IS_INFERRED;
    if (has_frames)
        remember(futexes, sample, verdict);
    *flags = (*flags & ~(uint64_t)HINT_FLAGS) | verdict | (verdict & OWN_IS_MUTEX ? OWN_IS_BLOCKED : 0);
}
