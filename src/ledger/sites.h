/* Where a lock was waited for and released: callers, lock symbols and owners, from kernel frames alone. */
#ifndef OFFCPU_LEDGER_SITES_H
#define OFFCPU_LEDGER_SITES_H

#include "decode/frames.h"
#include "ledger/subtotal.h"

/* In place of a text's id, for a wait that the query leaves out. */
#define SITE_REJECTED UINT32_MAX

struct release {
    uint64_t address;
    uint64_t time;
    int32_t tid;
    text_id stack;
};

struct sites {
    const struct offcpu_query *query;
    struct texts *texts;
    struct stack_memo callers;
    struct stack_memo owner_stacks;
    struct table releases; /* the last one of each lock */

    bool has_looked_up;
    bool has_symbols;
    bool out_of_memory;
};

void sites_init(struct sites *sites, const struct offcpu_query *query, struct texts *texts);
void sites_deinit(struct sites *sites);

/* Returns SITE_REJECTED, or the caller or the lock's symbol if the query groups by that. */
text_id sites_begin(struct sites *sites, const struct step *step);
void sites_release(struct sites *sites, const struct step *step);
/* The release that ended the wait, or NULL. */
const struct release *sites_owner(const struct sites *sites, const struct interval *wait);

#endif
