#include "output/poolpairs.h"

static const struct pool *either(const struct pool_pair *pair)
{
    return pair->after ? pair->after : pair->before;
}

static int compare_names(const void *first, const void *second)
{
    return pool_compare(either(first), either(second));
}

uint64_t pool_pair_active_ns(const struct pool_pair *pair)
{
    return saturating_sum(pair->before ? wall_split_active_ns(&pair->before->sum) : 0,
                          pair->after ? wall_split_active_ns(&pair->after->sum) : 0);
}

static int compare_activity(const void *first, const void *second)
{
    int order = COMPARE(pool_pair_active_ns(second), pool_pair_active_ns(first));
    return order ? order : compare_names(first, second);
}

static bool add_side(struct array *pairs, const struct summary *summary, bool is_after)
{
    const struct pool *pool;
    for (size_t i = 0; (pool = pools_at(&summary->pools, i)); i++) {
        struct pool_pair *pair = array_append(pairs, sizeof(*pair));
        if (!pair)
            return false;
        *(is_after ? &pair->after : &pair->before) = pool;
    }
    return true;
}

bool pair_pools(const struct comparison *comparison, struct array *pairs)
{
    if (!add_side(pairs, comparison->before, false) || !add_side(pairs, comparison->after, true))
        return false;
    array_sort(pairs, sizeof(struct pool_pair), compare_names);
    struct pool_pair *items = pairs->items;
    size_t count = 0;
    for (size_t i = 0; i < pairs->count; i++) {
        if (count && compare_names(&items[count - 1], &items[i]) == 0)
            *(items[i].after ? &items[count - 1].after : &items[count - 1].before) = either(&items[i]);
        else
            items[count++] = items[i];
    }
    pairs->count = count;
    array_sort(pairs, sizeof(*items), compare_activity);
    return true;
}
