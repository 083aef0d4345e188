#include "hotspot/folds.h"

/* Packed by hand: the CPU stalls if it reads a word that was just written in parts. */
struct fold_key {
    uint64_t leaf; /* 0 for a count; a wait's culprit */
    uint64_t event;
    uint64_t thread;
    uint64_t stacks;
    uint64_t cpu_and_flags;
};

struct fold {
    struct fold_key key;
    struct item *sum;
};

static uint64_t two_halves(uint32_t high, uint32_t low)
{
    return (uint64_t)high << 32 | low;
}

static struct fold_key key_of(const struct item *item)
{
    return (struct fold_key){
        .leaf = (uintptr_t)item->label.leaf | (uintptr_t)item->label.culprit,
        .event = item->event,
        .thread = two_halves((uint32_t)item->place.pid, (uint32_t)item->place.tid),
        .stacks = two_halves(item->label.stack, item->label.inside),
        .cpu_and_flags = two_halves(item->place.cpu, item->label.wait << 3 | item->is_held_up << 2 |
                                                         item->delays_thread << 1 | item->has_column),
    };
}

static struct fold **recent_of(struct folds *folds, const struct item *item)
{
    return &folds->recent[(item->has_column + 2 * item->event) % (sizeof(folds->recent) / sizeof(void *))];
}

static bool has_key(const struct fold *fold, const struct fold_key *key)
{
    return fold && fold->key.stacks == key->stacks && fold->key.thread == key->thread && fold->key.leaf == key->leaf &&
           fold->key.event == key->event && fold->key.cpu_and_flags == key->cpu_and_flags;
}

void folds_add(struct folds *folds, struct output_queue *queue, const struct item *item)
{
    if (!folds->window_ns) {
        output_queue_add(queue, item);
        return;
    }

    const struct fold_key key = key_of(item);
    struct fold **recent = recent_of(folds, item);
    struct fold *fold = *recent = has_key(*recent, &key) ? *recent : TABLE_OBTAIN(&folds->open, struct fold, &key);
    if (!fold)
        queue->out_of_memory = true;
    else if (fold->sum && item->place.time - fold->sum->place.time < folds->window_ns)
        fold->sum->cost += item->cost;
    else
        fold->sum = output_queue_add(queue, item);
}

void folds_close(struct folds *folds, const struct item *item)
{
    const struct fold_key key = key_of(item);
    const struct fold *fold = table_find(&folds->open, &key);
    if (!fold || fold->sum != item)
        return;
    *recent_of(folds, item) = NULL;
    table_remove(&folds->open, &key);
}
