/* Turns what the collector passes on into the records of the file. */
#pragma once

#include "bpf/collector.h"
#include "record/culpritlist.h"
#include "record/lockplan.h"
#include "record/machinetotals.h"
#include "record/ownframes.h"

#define HISTOGRAM_SIZE (HISTOGRAM_BUCKETS * OWN_BUCKET_SIZE)

/* Set the first eight, and zero the rest. */
struct transcriber {
    const struct program *program;
    const struct rings *rings;
    struct own_code own_code;
    const struct lock_plan *locks;
    struct transcript transcript;
    uint64_t status_flags;
    uint64_t slow_ns;
    uint64_t slow_request_ns;

    bool spares_kernel; /* the totals leave what takes system calls to later ones, as beside an idle service */

    uint64_t first_start;
    uint64_t start;     /* of the recording, or the latest restart */
    uint64_t wall_time; /* then */

    struct culprit_list culprits;
    struct machine_totals machine;
    uint64_t misses;
    uint64_t ring_failures;
    uint64_t softirq_ns;

    uint64_t lost_records;
    uint64_t lost_threads;
    uint64_t lost_samples; /* of perf's rings. Their intervals went into the sums. */
    uint64_t lock_failures[LOCK_FAILURE_COUNT];
    struct request_losses {
        uint64_t connections;
        uint64_t misses;
    } request_losses;
    /* Before `start` */
    struct request_losses earlier_request_losses;
    uint64_t earlier_lock_failures[LOCK_FAILURE_COUNT];
    uint64_t earlier_delay_count;
};

void transcriber_deinit(struct transcriber *transcriber);

/* For collector_drain() */
void transcribe(void *context, const struct collected *collected);
/* For a sum that the kernel has not logged. With a stack, it is one wait. That may be NULL. */
void transcribe_open(struct transcriber *transcriber, const struct offcpu_place *place, const struct entry *entry,
                     const struct lock_details *lock, const struct sample_stack *stack);

void transcribe_threadless(const struct transcriber *transcriber, enum own_event event, uint64_t time,
                           const struct own_record *record);
void transcribe_histogram(const struct entry *entry, unsigned char room[HISTOGRAM_SIZE], struct own_record *record);

/* These two are in requestrecords.c. */
void transcribe_requests(struct transcriber *transcriber, uint64_t time, const struct entry *entry, uint64_t flags);
void transcribe_request_status(struct transcriber *transcriber, uint64_t time);
/* In openrequests.c */
void transcribe_open_requests(struct transcriber *transcriber, const struct snapshot *snapshot, uint64_t end);

/* These two are in snapshots.c. The targets that exist before the start. Returns their number. */
size_t transcribe_threads(struct transcriber *transcriber, const struct snapshot *snapshot);
/* What was under way at `end`. */
void transcribe_snapshot(struct transcriber *transcriber, const struct snapshot *snapshot, uint64_t end,
                         bool wants_stacks);

/* The rest is in status.c. */
void transcribe_status(struct transcriber *transcriber, uint64_t time, bool is_last);
/* The status, and the machine's softirqs and the losses up to `now`, in records of the time `time`. */
void transcribe_totals(struct transcriber *transcriber, uint64_t time, uint64_t now, bool is_last);
/* Later statuses tell only what happens from `start` on. */
void transcriber_restart(struct transcriber *transcriber, uint64_t start);
