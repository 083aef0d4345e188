/*
 * Shares the time of softirqs out among the kernel stacks that the clock found inside them.
 *
 * Each sample joins the queue of its softirq's callers, and stands for about one tick of the time that they are charged
 * next. So totals stay as they are, a UDP sender gets no TCP functions, and a change in time shows where it happens.
 * Callers without a sample of their own use those of the same path through the kernel. What landed on a thread has
 * nothing to do with its stack, and so has one queue for each vector.
 */
#pragma once

#include "decode/context.h"
#include "decode/event.h"

/* Set the sink, and zero the rest. */
struct insides {
    struct span_sink sink;
    struct table queues;
    struct table places; /* of each stack that a softirq can be charged to */
};

/* Where a softirq ran. Both leave out the kernel's loop over the vectors, whose address differs among the samples. */
struct softirq_place {
    uint64_t callers; /* a stack; 0 if it landed */
    uint64_t kernel_path;
};

struct inside_sample {
    offcpu_stack stack;
    uint64_t ns; /* its period */
};

void insides_deinit(struct insides *insides);

/* `callers` is the stack of the record below that loop. */
struct softirq_place softirq_place_of(const struct offcpu_record *record, const struct context *context,
                                      offcpu_stack callers);

bool insides_know_stack(const struct insides *insides, offcpu_stack stack);
int insides_note_stack(struct insides *insides, offcpu_stack stack, struct softirq_place place);
int insides_add_sample(struct insides *insides, const struct offcpu_row *row, struct softirq_place place,
                       struct inside_sample inside);

/* Sends the span in one or more parts. Without any sample, it has no inside. */
void insides_send(struct insides *insides, const struct span *span);
