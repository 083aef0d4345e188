/* Everything that is yet to be sent, in the order of sending. */
#ifndef OFFCPU_TIMELINE_AGENDA_H
#define OFFCPU_TIMELINE_AGENDA_H

#include "attribute/charge.h"
#include "base/heap.h"

/* At one point in time, items go in this order. It keeps our gaps clear of the thread's real switches. */
enum item_type {
    ITEM_GAP_END,
    ITEM_KEPT,
    ITEM_COUNT, /* ranks with ITEM_KEPT: it takes the place of its first sample */
    ITEM_CHARGE,
    ITEM_COLUMN,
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
    enum offcpu_record_type record_type; /* ITEM_KEPT */
    bool has_wait_label;                 /* ITEM_KEPT */
    bool names_waits;                    /* ITEM_KEPT: hotspot takes that label from the record itself */
};

struct agenda {
    struct heap items;
    uint64_t last_serial;
    bool out_of_memory;
};

void agenda_init(struct agenda *agenda);
void agenda_deinit(struct agenda *agenda);

/* Returns the agenda's copy, or NULL when out of memory. An item without a serial gets one. */
struct item *agenda_add(struct agenda *agenda, const struct item *item);
const struct item *agenda_first(const struct agenda *agenda);
void agenda_remove_first(struct agenda *agenda);

#endif
