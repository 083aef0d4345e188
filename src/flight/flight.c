/* Runs the collector, cuts its transcript at each epoch, and starts the saves. */
#include "flight/flight.h"

#include "base/saturate.h"
#include "flight/saves.h"
#include "record/draft.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#define NS_PER_S 1e9

struct run {
    struct session *session;
    struct collection collection;
    struct relay relay;
    struct keeper keeper;
    struct saves saves;
    uint64_t latest_cut;
    bool has_said_short;
};

static bool lacks_memory(const struct run *run)
{
    return run->collection.out_of_memory || run->keeper.out_of_memory;
}

/* The relay calls these two. */

static void note_cost(void *context, uint64_t cpu_ns)
{
    struct keeper *keeper = context;
    schedule_note_cost(&keeper->schedule, cpu_ns);
}

static void drop_snapshot(void *context, uint64_t unused)
{
    (void)unused;
    reel_clear(&((struct keeper *)context)->snapshot);
}

static void send_cut(struct collection *collection, uint64_t cut)
{
    struct transcriber *transcriber = &collection->transcriber;
    uint64_t time = at_least(collection->collector.horizon, transcriber->first_start);
    transcribe_totals(transcriber, time, cut, false);
    transcriber->transcript.take_cut(transcriber->transcript.context, cut);
    transcriber_restart(transcriber, cut);
    transcribe_status(transcriber, time, false);
}

static void save(struct run *run, uint64_t end)
{
    struct schedule *schedule = &run->keeper.schedule;
    relay_wait(&run->relay);
    const struct window window = keeper_plan_window(&run->keeper, end);
    saves_start(&run->saves, &run->keeper, &window);
    unsigned level = schedule_storm_level(schedule);
    schedule_note_save(schedule, end);
    run->keeper.is_due = run->collection.wants_save = false;
    if (!level && schedule_storm_level(schedule))
        print_error("--when", "The slowness does not cease. Until a calm minute, saves come ever more rarely, except "
                              "for what is twice as slow.");
}

static void cut_at(struct run *run, uint64_t cut)
{
    struct collection *collection = &run->collection;
    bool is_saving = !run->saves.child && (collection->wants_save || run->keeper.is_due);
    bool is_new_second = cut >> PROBE_INTERVAL_BITS != run->latest_cut >> PROBE_INTERVAL_BITS;
    bool is_probing = collection->request->when_ns && is_new_second;
    run->latest_cut = cut;
    collection->transcriber.spares_kernel = collection->collector.is_calm && !is_saving && !is_new_second;
    if (is_saving || is_probing)
        collection_take_snapshot(collection);
    /* What had ended by then is not in the snapshot. */
    uint64_t awaited = collection_now(collection) + LEAD_NS;
    send_cut(collection, cut);
    if (!is_saving && !is_probing)
        return;
    collection_drain_past(collection, awaited);
    transcribe_snapshot(&collection->transcriber, &collection->snapshot, cut, is_saving);
    if (is_saving && !lacks_memory(run))
        save(run, cut);
}

static void look_after_saves(struct run *run)
{
    uint64_t cpu_ns = saves_reap(&run->saves, false);
    if (cpu_ns)
        relay_call(&run->relay, note_cost, &run->keeper, cpu_ns);
    if (run->keeper.is_short && !run->has_said_short)
        print_failure("--last", "Warning: that time takes over %d MB, so the saved files are shorter.", MAX_HISTORY_MB);
    run->has_said_short |= run->keeper.is_short;
}

static uint64_t cut_before(uint64_t time)
{
    return time >> EPOCH_BITS << EPOCH_BITS;
}

static void watch(struct run *run)
{
    struct collection *collection = &run->collection;
    uint64_t cut = cut_before(collection->transcriber.start) + (1 << EPOCH_BITS);
    while (!lacks_memory(run) && !collection_has_outlived_targets(collection)) {
        if (!collection_wait(collection, cut))
            break;
        look_after_saves(run);
        bool is_at_cut = collection_now(collection) + LEAD_NS >= cut;
        if (is_at_cut) {
            collection_sleep_until(collection, cut);
            cut = cut_before(collection_now(collection));
            if (collection->collector.horizon <= cut)
                cut_at(run, cut);
            cut += 1 << EPOCH_BITS;
        }
        collection_drain(collection);
        if (is_at_cut || !collection->collector.is_calm)
            relay_flush(&run->relay);
    }
}

static bool begin(struct run *run)
{
    struct collection *collection = &run->collection;
    record_file_prepare(&run->keeper.file, collection);
    if (!saves_open(&run->saves) || !collection_find_targets(collection) ||
        !collection_start_relay(collection, &run->relay))
        return false;
    collection_prepare(collection);
    send_cut(collection, collection_start(collection));
    print_failure("record", "Keeping the last %.10g s. To save them: kill -USR2 %d",
                  (double)collection->request->last_ns / NS_PER_S, getpid());
    collection_release(collection);
    return true;
}

static struct outcome save_last(struct run *run)
{
    struct collection *collection = &run->collection;
    struct draft *draft = run->session->draft;
    relay_call(&run->relay, drop_snapshot, &run->keeper, 0);
    uint64_t end = collection_end(collection);
    relay_wait(&run->relay);
    saves_reap(&run->saves, true);

    struct window_totals totals = {0};
    const struct window window = keeper_plan_window(&run->keeper, end);
    if (!draft_open(draft))
        return (struct outcome){.status = EXIT_FAILURE};
    errno = ENOMEM;
    if (lacks_memory(run) || !keeper_write(&run->keeper, &window, draft->file, &totals)) {
        print_failure(draft->path, "%s. The last seconds are not saved.", strerror(errno));
        return (struct outcome){.status = EXIT_FAILURE};
    }
    return (struct outcome){.has_begun = true,
                            .has_kernel_symbols = collection->functions.text_start,
                            .machine_softirq_ns = totals.machine_softirq_ns,
                            .is_complete = true,
                            .has_totals = true,
                            .is_lower_bound = totals.is_lower_bound,
                            .softirq_ns = totals.softirq_ns};
}

struct outcome record_in_flight(struct session *session, save_teller *tell)
{
    struct outcome outcome = {.status = EXIT_FAILURE};
    struct run *run = calloc(1, sizeof(*run));
    if (!run) {
        fail(&outcome.unavailable, "Out of memory.");
        return outcome;
    }
    run->session = session;
    run->saves = (struct saves){session->request, .tell = tell};
    run->relay.next = keeper_init(&run->keeper, session->request, &session->processes);
    run->collection = (struct collection){session->request, &session->targets, &session->signals,
                                          .transcript = relay_transcript(&run->relay)};
    if (!collection_open(&run->collection, &outcome.unavailable)) {
        outcome.status = *outcome.unavailable.cause ? EXIT_FAILURE : EXIT_USAGE;
    } else if (begin(run)) {
        watch(run);
        outcome = save_last(run);
    }
    relay_close(&run->relay);
    saves_close(&run->saves);
    keeper_deinit(&run->keeper);
    close_collection(&run->collection, &outcome);
    free(run);
    return outcome;
}
