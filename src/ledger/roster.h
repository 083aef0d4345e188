/* The threads of a recording: their names, their cgroups and the accounts of their time. */
#ifndef OFFCPU_LEDGER_ROSTER_H
#define OFFCPU_LEDGER_ROSTER_H

#include "ledger/account.h"

struct member {
    uint64_t key;
    int32_t pid;
    int32_t tid;
    text_id name;
    const char *cgroup_source; /* the last record's pointer, which saves most look-ups */
    struct array cgroups;      /* each move, in time order */
    struct account account;
};

struct roster {
    struct table members;
    struct texts *texts;
    struct member *latest;
    bool has_cgroups;
    bool out_of_memory;
};

void roster_init(struct roster *roster, struct texts *texts);
void roster_deinit(struct roster *roster);

/* All idle tasks are one member. Returns NULL when out of memory. */
struct member *roster_obtain(struct roster *roster, int32_t tid);
/* Takes in what the step says about its thread, and returns that thread or NULL. */
struct member *roster_step(struct roster *roster, const struct step *step);

struct offcpu_thread roster_thread(const struct roster *roster, int32_t tid);
text_id member_cgroup(const struct member *member, uint64_t time);

#endif
