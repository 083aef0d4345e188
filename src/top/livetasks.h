/* The names of the targets, which each interval has to be told anew. */
#pragma once

#include "bpf/shared.h"
#include "top/interval.h"

/* Intervals count from 1. At most two are open at a time. */
struct numbered_interval {
    struct live_interval *interval;
    uint64_t number;
};

/* A zeroed one is empty. */
struct live_tasks {
    struct table threads;
    bool out_of_memory;
};

void live_tasks_deinit(struct live_tasks *tasks);

/* Does nothing for a thread that is known. */
void live_tasks_add(struct live_tasks *tasks, const struct offcpu_place *place, const char name[COMM_SIZE]);
/* These two pass the change on to the interval. */
void live_tasks_take_announcement(struct live_tasks *tasks, struct numbered_interval to,
                                  const struct offcpu_place *place, const struct entry *entry);
void live_tasks_rename(struct live_tasks *tasks, struct numbered_interval to, const struct offcpu_place *place,
                       const char *name);

/* Tells the interval the thread's name, unless it knows that. */
void live_tasks_introduce(struct live_tasks *tasks, struct numbered_interval to, int32_t tid);

/* Forgets the threads that have ended before that interval. */
void live_tasks_forget_before(struct live_tasks *tasks, uint64_t number);
