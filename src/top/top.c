/* Runs the collector, and cuts what it delivers into intervals. */
#include "top/top.h"

#include "record/binarycache.h"
#include "record/collection.h"
#include "record/relay.h"
#include "record/tasks.h"
#include "top/splitter.h"
#include "top/viewer.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

struct run {
    const struct top_options *options;
    struct targets targets;
    struct signals signals;
    struct collection collection;
    struct relay relay;
    struct viewer viewer;
    uint64_t cut;
    uint64_t interval_count;
    atomic_uint closing_count; /* of the intervals that have ended, and are still in the relay */
    atomic_bool out_of_memory;

    /* The relay's thread's */
    struct processes processes;
    struct tasks tasks;
    struct splitter splitter;
};

static bool is_out_of_memory(const struct run *run)
{
    return run->collection.out_of_memory || run->relay.out_of_memory || run->out_of_memory;
}

/* The relay calls these two. */

static void open_interval(void *context, uint64_t start)
{
    struct run *run = context;
    run->out_of_memory |= !splitter_open(&run->splitter, start);
}

static void close_interval(void *context, uint64_t unused)
{
    (void)unused;
    struct run *run = context;
    run->out_of_memory |= run->splitter.tasks.out_of_memory || run->tasks.out_of_memory || run->processes.out_of_memory;
    if (!run->out_of_memory)
        viewer_show(&run->viewer, splitter_close(&run->splitter));
    run->closing_count--;
}

static void show_interval(struct run *run)
{
    run->closing_count++;
    relay_call(&run->relay, close_interval, run, 0);
    relay_flush(&run->relay);
}

/* One that has passed already is skipped. */
static void plan_cut(struct run *run)
{
    uint64_t earliest = collection_now(&run->collection) + LEAD_NS;
    run->cut += (saturating_difference(earliest, run->cut) / run->options->interval_ns + 1) * run->options->interval_ns;
    program_cut_at(&run->collection.collector.program, run->cut);
}

static void end_interval(struct run *run)
{
    struct collection *collection = &run->collection;
    collection_take_snapshot(collection);
    /* What had ended by then is not in the snapshot. */
    uint64_t awaited = collection_now(collection) + LEAD_NS;
    transcribe_totals(&collection->transcriber, run->cut, run->cut, true);
    relay_call(&run->relay, open_interval, run, run->cut);
    transcriber_restart(&collection->transcriber, run->cut);
    transcribe_status(&collection->transcriber, run->cut, false);
    collection_drain_past(collection, awaited);
    transcribe_snapshot(&collection->transcriber, &collection->snapshot, run->cut, true);
    show_interval(run);
    run->interval_count++;
}

static bool has_shown_enough(const struct run *run)
{
    return viewer_has_quit(&run->viewer) ||
           (run->interval_count && run->interval_count == run->options->interval_count);
}

static void watch(struct run *run)
{
    struct collection *collection = &run->collection;
    run->cut = collection->transcriber.start;
    plan_cut(run);
    while (!has_shown_enough(run) && !is_out_of_memory(run)) {
        if (!collection_wait(collection, run->cut) || collection_has_outlived_targets(collection))
            break;
        if (collection_now(collection) + LEAD_NS < run->cut) {
            collection_drain(collection);
            relay_flush(&run->relay);
            continue;
        }
        collection_sleep_until(collection, run->cut);
        /* While the output is stuck, the interval goes on. */
        if (!run->closing_count && viewer_has_room(&run->viewer))
            end_interval(run);
        plan_cut(run);
    }
    if (has_shown_enough(run) || is_out_of_memory(run))
        return;
    collection_end(collection);
    show_interval(run);
}

/* Returns the exit status, unless the command has a better one. */
static int start_and_watch(struct run *run)
{
    struct collection *collection = &run->collection;
    run->splitter.options = (struct interval_options){&collection->functions, collection->request->frequency,
                                                      collection->collector.rings.options.cycles_per_tick,
                                                      collection->request->locks.is_wanted};
    viewer_init(&run->viewer, run->options);
    if (!collection_find_targets(collection))
        return EXIT_FAILURE;
    collection_prepare(collection);
    if (!viewer_start(&run->viewer))
        return EXIT_FAILURE;
    bool is_started = relay_start(&run->relay);
    relay_wait(&run->relay);
    uint64_t start = collection_start(collection);
    open_interval(run, start);
    if (is_started && !is_out_of_memory(run)) {
        transcribe_totals(&collection->transcriber, start, start, false);
        collection_release(collection);
        watch(run);
    }
    /* No delay must go on while the output is stuck. */
    program_end_at(&collection->collector.program, 0);
    relay_wait(&run->relay);
    bool is_shown = viewer_finish(&run->viewer, &run->signals) && is_started;
    if (is_out_of_memory(run))
        print_error("top", strerror(ENOMEM));
    return is_shown && !is_out_of_memory(run) ? EXIT_SUCCESS : EXIT_FAILURE;
}

static int collect(struct run *run)
{
    struct collection *collection = &run->collection;
    struct failure unavailable = {0};
    processes_init_live(&run->processes);
    add_cache_folders(&run->processes.search.debug_folders);
    run->splitter.processes = &run->processes;
    run->tasks = (struct tasks){splitter_transcript(&run->splitter), .processes = &run->processes};
    run->relay.next = tasks_transcript(&run->tasks);
    *collection = (struct collection){&run->options->request, &run->targets, &run->signals,
                                      relay_transcript(&run->relay), .is_live = true};
    int status = collection_open(collection, &unavailable) ? start_and_watch(run)
                 : *unavailable.cause                      ? EXIT_FAILURE
                                                           : EXIT_USAGE;
    if (*unavailable.cause) {
        print_error("top", unavailable.cause);
        print_error("top", TOP_ALTERNATIVE);
    }
    bool stops_command = collection->workload.child.pid && has_shown_enough(run);
    if (stops_command)
        kill(collection->workload.child.pid, SIGTERM);
    relay_close(&run->relay);
    collection_close(collection);
    tasks_deinit(&run->tasks);
    processes_deinit(&run->processes);
    splitter_deinit(&run->splitter);
    return status || stops_command ? status : collection->workload.child.status;
}

int top_run(const struct top_options *options)
{
    struct run *run = calloc(1, sizeof(*run));
    if (!run) {
        print_error("top", strerror(ENOMEM));
        return EXIT_FAILURE;
    }
    run->options = options;
    int status = EXIT_USAGE;
    if (targets_init(&run->targets, &options->request)) {
        signals_hold(&run->signals);
        status = collect(run);
        signals_release(&run->signals);
    }
    targets_deinit(&run->targets);
    free(run);
    return status;
}
