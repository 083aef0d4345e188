#include "sums/wakeups.h"

/* Two seconds of the most that the collector sends */
#define KEPT_WAKEUPS 16384

struct latest_wakeup {
    uint64_t key;
    uint64_t serial; /* from 1 */
};

void wakeups_deinit(struct wakeups *wakeups)
{
    array_deinit(&wakeups->ring);
    table_deinit(&wakeups->latest);
}

static uint64_t key_of(uint32_t mutex, int32_t woken)
{
    return mutex ? (uint64_t)mutex << 32 : (uint32_t)woken;
}

static struct wakeup *wakeup_at(const struct wakeups *wakeups, uint64_t serial)
{
    bool is_kept = serial && wakeups->count - serial < KEPT_WAKEUPS;
    return is_kept ? array_at(&wakeups->ring, (serial - 1) % KEPT_WAKEUPS, sizeof(struct wakeup)) : NULL;
}

struct wakeup *wakeups_latest(const struct wakeups *wakeups, uint32_t mutex, int32_t woken)
{
    const struct latest_wakeup *latest = table_find(&wakeups->latest, &(uint64_t){key_of(mutex, woken)});
    return latest ? wakeup_at(wakeups, latest->serial) : NULL;
}

struct wakeup *wakeups_before(const struct wakeups *wakeups, const struct wakeup *later)
{
    return wakeup_at(wakeups, later->previous);
}

static struct wakeup *make_room(struct wakeups *wakeups)
{
    if (wakeups->count < KEPT_WAKEUPS)
        return array_append(&wakeups->ring, sizeof(struct wakeup));
    uint64_t serial = wakeups->count - KEPT_WAKEUPS + 1;
    struct wakeup *oldest = wakeup_at(wakeups, serial);
    const struct latest_wakeup *latest = table_find(&wakeups->latest, &oldest->key);
    if (latest && latest->serial == serial)
        table_remove(&wakeups->latest, &oldest->key);
    return oldest;
}

bool wakeups_add(struct wakeups *wakeups, const struct sum *sum, uint64_t weight_ns, offcpu_stack stack)
{
    const uint64_t *values = sum->record.values;
    int32_t woken = (int32_t)values[OWN_WOKEN];
    uint64_t key = key_of((uint32_t)values[OWN_LOCK_ADDRESS], woken);
    struct wakeup *wakeup = make_room(wakeups);
    struct latest_wakeup *latest = wakeup ? TABLE_OBTAIN(&wakeups->latest, struct latest_wakeup, &key) : NULL;
    if (!latest)
        return false;
    weight_ns = sum_has_flag(sum, OWN_IS_DRAWN) ? weight_ns : 0;
    /* A long one is nearly always drawn, so that few of its like are missing. */
    bool stands_in = weight_ns && sum_lot(sum) % weight_ns >= values[OWN_NS];
    *wakeup = (struct wakeup){key,
                              latest->serial,
                              values[OWN_START],
                              values[OWN_END],
                              sum->span.thread,
                              stack,
                              woken,
                              values[OWN_NS],
                              values[OWN_RUN_QUEUE_NS],
                              weight_ns,
                              stands_in,
                              sum_has_flag(sum, OWN_WAS_FREE),
                              0};
    latest->serial = ++wakeups->count;
    return true;
}
