#include "hotspot/folds.h"

struct fold_key {
    uint64_t leaf; /* 0 for a count */
    uint64_t event;
    int32_t pid;
    int32_t tid;
    uint32_t cpu;
    offcpu_stack stack;
    offcpu_stack inside;
    uint16_t wait;
    uint8_t delays_thread;
    uint8_t has_column;
};

struct fold {
    struct fold_key key;
    struct item *sum;
};

static struct fold_key key_of(const struct item *item)
{
    return (struct fold_key){
        .leaf = (uintptr_t)item->label.leaf,
        .event = item->event,
        .pid = item->place.pid,
        .tid = item->place.tid,
        .cpu = item->place.cpu,
        .stack = item->label.stack,
        .inside = item->label.inside,
        .wait = (uint16_t)item->label.wait,
        .delays_thread = item->delays_thread,
        .has_column = item->has_column,
    };
}

void folds_add(struct folds *folds, struct output_queue *queue, const struct item *item)
{
    if (!folds->window_ns) {
        output_queue_add(queue, item);
        return;
    }

    const struct fold_key key = key_of(item);
    struct fold *fold = TABLE_OBTAIN(&folds->open, struct fold, &key);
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
    if (fold && fold->sum == item)
        table_remove(&folds->open, &key);
}
