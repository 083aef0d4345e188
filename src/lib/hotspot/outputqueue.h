/* Everything that is yet to be sent, in the order of sending. */
#pragma once

#include "base/heap.h"
#include "model/span.h"

/* A stack as hotspot will show it. */
struct label {
    const struct offcpu_row *leaf; /* or NULL */
    offcpu_stack stack;
    offcpu_stack inside; /* above the leaf, and above the culprit */
    const char *culprit; /* or NULL */
    enum activity wait;  /* without a row's leaf, a stall gets one of its own */
};

/* At one point in time, items go in this order. It keeps our gaps clear of the thread's real switches. */
enum item_type {
    ITEM_GAP_END,
    ITEM_KEPT,
    ITEM_COUNT, /* ranks with ITEM_KEPT: it takes the place of its first sample */
    ITEM_WAKEUP,
    ITEM_CHARGE,
    ITEM_COLUMN,
    ITEM_HELD_UP,
    ITEM_SPIKE,
    ITEM_SLOW_REQUEST,
    ITEM_GAP_START,
    ITEM_LABEL,
};

struct item {
    struct heap_node node;
    enum item_type type;
    struct offcpu_place place;
    uint64_t serial; /* breaks ties; for what comes from one record, its ordinal */

    struct label label;
    uint64_t cost;
    size_t event;                        /* ITEM_COUNT */
    bool delays_thread;                  /* ITEM_CHARGE */
    bool is_held_up;                     /* ITEM_CHARGE */
    bool has_column;                     /* ITEM_CHARGE */
    bool is_hidden;                      /* ITEM_KEPT: the host has not kept it, and only its label counts */
    enum offcpu_record_type record_type; /* ITEM_KEPT */
    bool has_wait_label;                 /* ITEM_KEPT */
    bool names_waits;                    /* ITEM_KEPT: hotspot takes that label from the record itself */
};

struct output_queue {
    struct heap items;
    uint64_t last_serial;
    bool out_of_memory;
};

void output_queue_deinit(struct output_queue *queue);

/* Returns the queue's copy, or NULL when out of memory. An item without a serial gets one. */
struct item *output_queue_add(struct output_queue *queue, const struct item *item);
const struct item *output_queue_first(const struct output_queue *queue);
void output_queue_remove_first(struct output_queue *queue);
