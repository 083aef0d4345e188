#include "symbols/space.h"

#include "symbols/sorted.h"

#define ALIVE UINT64_MAX

void space_deinit(struct space *space)
{
    array_deinit(&space->regions);
}

static void update_reach(struct space *space, size_t first)
{
    struct region *all = space->regions.items;
    for (size_t i = first; i < space->regions.count; i++)
        all[i].reach = i && all[i - 1].reach > all[i].end ? all[i - 1].reach : all[i].end;
}

static bool insert(struct space *space, struct region region)
{
    size_t index = array_count_up_to(&space->regions, sizeof(region), region.start);
    if (region.start >= region.end)
        return true;
    if (!array_extend(&space->regions, 1, sizeof(region)))
        return false;
    struct region *all = space->regions.items;
    memmove(all + index + 1, all + index, (space->regions.count - 1 - index) * sizeof(region));
    region.died = ALIVE;
    all[index] = region;
    update_reach(space, index);
    return true;
}

bool space_remove(struct space *space, uint64_t start, uint64_t end, uint64_t time)
{
    struct region *all = space->regions.items;
    /* Living regions do not overlap, so only two can stick out. */
    struct region below = {0};
    struct region above = {0};
    size_t first = start < end ? array_count_up_to(&space->regions, sizeof(*all), end - 1) : 0;
    for (; first && all[first - 1].reach > start; first--) {
        struct region *region = &all[first - 1];
        if (region->died != ALIVE || region->end <= start)
            continue;
        if (region->start < start)
            below = (struct region){region->start, start, region->offset, region->content, .born = time};
        if (region->end > end)
            above = (struct region){end, region->end, region->offset + (end - region->start), region->content,
                                    .born = time};
        region->died = time;
    }

    size_t count = first;
    for (size_t i = first; i < space->regions.count; i++) {
        if (all[i].died == ALIVE || (space->keeps_history && all[i].born < all[i].died))
            all[count++] = all[i];
    }
    space->regions.count = count;
    update_reach(space, first);
    return insert(space, below) && insert(space, above);
}

bool space_add(struct space *space, const struct region *region)
{
    /* A JIT changes the protection of its code again and again. */
    const struct region *known = space_find(space, region->start, region->born);
    if (known && !known->content && !region->content && known->end >= region->end)
        return true;
    return space_remove(space, region->start, region->end, region->born) && insert(space, *region);
}

bool space_replace(struct space *space, const struct space *parent, uint64_t time)
{
    bool is_whole = space_remove(space, 0, UINT64_MAX, time);
    for (size_t i = 0; parent && i < parent->regions.count; i++) {
        struct region region = ((const struct region *)parent->regions.items)[i];
        region.born = time;
        is_whole &= region.died != ALIVE || insert(space, region);
    }
    return is_whole;
}

const struct region *space_find(const struct space *space, uint64_t address, uint64_t time)
{
    const struct region *all = space ? space->regions.items : NULL;
    for (size_t i = all ? array_count_up_to(&space->regions, sizeof(*all), address) : 0;
         i && all[i - 1].reach > address; i--) {
        const struct region *region = &all[i - 1];
        if (address < region->end && (!space->keeps_history || (region->born <= time && time < region->died)))
            return region;
    }
    return NULL;
}

const struct region *space_find_before(const struct space *space, uint64_t address)
{
    const struct region *all = space->regions.items;
    for (size_t i = address ? array_count_up_to(&space->regions, sizeof(*all), address - 1) : 0; i; i--) {
        if (all[i - 1].died == ALIVE)
            return &all[i - 1];
    }
    return NULL;
}

uint64_t space_highest_address(const struct space *space)
{
    const struct region *last = space ? array_at(&space->regions, space->regions.count - 1, sizeof(*last)) : NULL;
    return last ? last->reach - 1 : 0;
}
