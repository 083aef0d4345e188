/* Writes a collection into a file, and saves that several times a second. */
#include "record/backend.h"

#include "record/collection.h"
#include "record/draft.h"
#include "record/filesink.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define SAVE_INTERVAL_NS 200000000
/* For an idle service, saving would be most of the recorder's work. */
#define SKIPPED_CALM_SAVES 4

struct run {
    struct session *session;
    struct collection collection;
    struct file_sink sink;
};

static bool open_file(struct run *run)
{
    record_file_prepare(&run->sink.file, &run->collection);
    return record_file_open(&run->sink.file, run->session->output);
}

static bool lacks_memory(const struct run *run)
{
    return run->collection.out_of_memory || run->sink.relay.out_of_memory;
}

static bool begin(struct run *run)
{
    struct file_description *description = &run->sink.file.writer.description;
    if (!collection_start_relay(&run->collection, &run->sink.relay))
        return false;
    collection_prepare(&run->collection);
    description->start = collection_start(&run->collection);
    description->wall_time = run->collection.transcriber.wall_time;
    transcribe_totals(&run->collection.transcriber, description->start, description->start, false);
    file_sink_save(&run->sink, description->start, true);
    relay_wait(&run->sink.relay);
    if (run->sink.has_failed)
        return false;
    draft_show(run->session->draft);
    collection_release(&run->collection);
    return true;
}

static void collect(struct run *run)
{
    struct collection *collection = &run->collection;
    uint64_t next_save = collection->transcriber.start + SAVE_INTERVAL_NS;
    unsigned skips_left = 0;
    while (collection_wait(collection, NEVER) && !run->sink.has_failed && !lacks_memory(run) &&
           !collection_has_outlived_targets(collection)) {
        collection_drain(collection);
        uint64_t now = collection_now(collection);
        uint64_t horizon = collection->collector.horizon;
        skips_left = collection->collector.is_calm ? skips_left : 0;
        if (now >= next_save && horizon > collection->transcriber.start && !lacks_memory(run)) {
            collection->transcriber.spares_kernel = skips_left;
            transcribe_totals(&collection->transcriber, horizon, now, false);
            if (!skips_left)
                file_sink_save(&run->sink, horizon, false);
            skips_left = skips_left ? skips_left - 1 : SKIPPED_CALM_SAVES;
            next_save = now + SAVE_INTERVAL_NS;
        } else if (!collection->collector.is_calm) {
            file_sink_end_round(&run->sink);
        }
    }
    uint64_t end = collection_end(collection);
    if (!lacks_memory(run))
        file_sink_save(&run->sink, end, true);
}

static void print_warnings(const struct collection *collection)
{
    const struct transcriber *transcriber = &collection->transcriber;
    const uint64_t *failures = transcriber->lock_failures;
    if (transcriber->lost_records)
        print_failure("record", "Warning: %" PRIu64 " records were lost, so the totals are lower bounds. %s",
                      transcriber->lost_records, own_cure_for_losses(transcriber->status_flags));
    if (failures[LOCK_FAILURE_DATA])
        print_failure("record", "Warning: %" PRIu64 " lock waits were lost. " OWN_MORE_CPU,
                      failures[LOCK_FAILURE_DATA]);
    if (transcriber->lost_samples)
        print_failure("record", "Warning: %" PRIu64 " stacks and mappings were lost, which no total needs. %s",
                      transcriber->lost_samples,
                      collection->collector.rings.are_small ? "Raise ulimit -l, or grant CAP_IPC_LOCK." : OWN_MORE_CPU);
    if (transcriber->lost_threads)
        print_failure("record", "Warning: only %d threads can be followed at a time, so the totals are lower bounds.",
                      MAX_THREADS);
    if (transcriber->request_losses.connections)
        print_failure("record",
                      "Warning: only %d connections and %d ports can be followed at a time, so the requests' figures "
                      "are lower bounds.",
                      MAX_CONNECTIONS, MAX_PORTS);
    if (!collection->collector.program.has_wait_stacks)
        print_error("record", "Warning: waits have no stacks. They need Linux 6.16, or kprobes and CAP_SYS_ADMIN.");
}

static struct outcome run_recording(struct run *run)
{
    struct outcome outcome = {0};
    outcome.has_begun = open_file(run) && collection_find_targets(&run->collection) && begin(run);
    if (outcome.has_begun) {
        collect(run);
        print_warnings(&run->collection);
    }
    const struct transcriber *transcriber = &run->collection.transcriber;
    outcome.is_complete = true;
    outcome.has_kernel_symbols = run->collection.functions.text_start;
    outcome.softirq_ns = transcriber->softirq_ns;
    outcome.machine_softirq_ns = transcriber->machine.softirq_ns;
    outcome.is_lower_bound = transcriber->lost_records || transcriber->lost_threads;
    outcome.has_totals = file_sink_close(&run->sink) && !lacks_memory(run);
    if (!outcome.has_totals)
        print_failure(run->session->request->output, "%s. %s",
                      strerror(run->sink.file.writer.error ? run->sink.file.writer.error : ENOMEM),
                      outcome.has_begun ? "The recording ends here, and what was saved can be read."
                                        : "Nothing was recorded.");
    outcome.status = !outcome.has_begun || !outcome.has_totals;
    return outcome;
}

void close_collection(struct collection *collection, struct outcome *outcome)
{
    bool has_started = collection_close(collection);
    if (outcome->has_begun && collection->workload.child.status)
        outcome->status = collection->workload.child.status;
    outcome->has_begun &= has_started;
}

struct outcome record_with_bpf(struct session *session)
{
    struct outcome outcome = {.status = EXIT_FAILURE};
    struct run *run = calloc(1, sizeof(*run));
    if (!run) {
        fail(&outcome.unavailable, "Out of memory.");
        return outcome;
    }
    run->session = session;
    run->collection = (struct collection){session->request, &session->targets, &session->signals,
                                          .transcript = file_sink_init(&run->sink, &session->processes)};
    if (collection_open(&run->collection, &outcome.unavailable))
        outcome = run_recording(run);
    else if (!*outcome.unavailable.cause)
        outcome.status = EXIT_USAGE;

    close_collection(&run->collection, &outcome);
    free(run);
    return outcome;
}
