#include "trace/insides.h"

#include <errno.h>

/* A longer queue forgets its oldest samples, which costs only precision. */
#define QUEUE_SIZE 64
/* From this length on, a sample stands for less than its period, so that the queue keeps up. */
#define SHORT_QUEUE 8

struct queue_key {
    const struct offcpu_row *row;
    struct softirq_place place;
};

struct queue {
    struct queue_key key;
    struct inside_sample samples[QUEUE_SIZE];
    size_t first;
    size_t count;
    offcpu_stack current;
    uint64_t credit_ns; /* that is still to go to `current` */
};

struct known_place {
    uint64_t stack;
    struct softirq_place place;
};

void insides_deinit(struct insides *insides)
{
    table_deinit(&insides->queues);
    table_deinit(&insides->places);
}

struct softirq_place softirq_place_of(const struct offcpu_record *record, const struct context *context,
                                      offcpu_stack callers)
{
    if (context->origin == ORIGIN_INTERRUPT)
        return (struct softirq_place){0};
    struct softirq_place place = {.callers = callers};
    for (size_t depth = context->inner_frames + 1; depth < record->kernel_frame_count; depth++)
        place.kernel_path = (place.kernel_path ^ record->kernel_frames[depth]) * 0x9e3779b97f4a7c15U + 1;
    return place;
}

bool insides_know_stack(const struct insides *insides, offcpu_stack stack)
{
    return table_find(&insides->places, &(uint64_t){stack});
}

int insides_note_stack(struct insides *insides, offcpu_stack stack, struct softirq_place place)
{
    struct known_place *known = TABLE_OBTAIN(&insides->places, struct known_place, &(uint64_t){stack});
    if (known)
        known->place = place;
    return known ? 0 : -ENOMEM;
}

static int enqueue(struct insides *insides, struct queue_key key, struct inside_sample inside)
{
    struct queue *queue = TABLE_OBTAIN(&insides->queues, struct queue, &key);
    if (!queue)
        return -ENOMEM;
    queue->samples[(queue->first + queue->count) % QUEUE_SIZE] = inside;
    *(queue->count < QUEUE_SIZE ? &queue->count : &queue->first) += 1;
    return 0;
}

int insides_add_sample(struct insides *insides, const struct offcpu_row *row, struct softirq_place place,
                       struct inside_sample inside)
{
    if (place.callers && enqueue(insides, (struct queue_key){row, place}, inside))
        return -ENOMEM;
    return enqueue(insides, (struct queue_key){row, {0, place.kernel_path}}, inside);
}

static struct queue *queue_for(const struct insides *insides, const struct span *span)
{
    const struct known_place *known = table_find(&insides->places, &(uint64_t){span->stack});
    if (!known)
        return NULL;
    struct queue *queue = table_find(&insides->queues, &(struct queue_key){span->row, known->place});
    return queue ? queue : table_find(&insides->queues, &(struct queue_key){span->row, {0, known->place.kernel_path}});
}

/* A long span is split evenly among the samples that fell into it. */
static void take_next_sample(struct queue *queue, uint64_t unsent_ns)
{
    const struct inside_sample sample = queue->samples[queue->first++ % QUEUE_SIZE];
    uint64_t worth_ns = queue->count > SHORT_QUEUE ? sample.ns / queue->count * SHORT_QUEUE : sample.ns;
    uint64_t even_ns = (unsent_ns - 1) / queue->count + 1;
    queue->credit_ns = worth_ns > even_ns ? worth_ns : even_ns;
    queue->current = sample.stack;
    queue->count--;
}

void insides_send(struct insides *insides, const struct span *span)
{
    struct queue *queue = queue_for(insides, span);
    struct span part = *span;
    for (uint64_t unsent_ns = span->net_ns; queue && unsent_ns;) {
        if (!queue->credit_ns && queue->count)
            take_next_sample(queue, unsent_ns);
        part.inside = queue->current;
        part.net_ns = queue->credit_ns && queue->credit_ns < unsent_ns ? queue->credit_ns : unsent_ns;
        queue->credit_ns -= queue->credit_ns ? part.net_ns : 0;
        unsent_ns -= part.net_ns;
        span_send(&insides->sink, &part);
        part.count = 0;
    }
    if (!queue)
        span_send(&insides->sink, span);
}
