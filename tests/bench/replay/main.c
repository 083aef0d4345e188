/*
 * Usage: replay FILE CPUS THREADS-PER-CPU SECONDS
 * Records a made-up machine into FILE, at its own pace, with all of the recorder that lies outside the kernel. Prints
 * what that took and what the file must hold, as JSON.
 */
#include "machine.h"
#include "os/clock.h"
#include "record/collection.h"
#include "record/filesink.h"

#include <err.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#define NS_PER_S 1000000000
#define WINDOW_NS (1ULL << WINDOW_BITS)
#define SAVE_WINDOWS 24
#define MAX_THREADS_PER_CPU 128

struct replay {
    struct collection collection;
    struct machine machine;
    struct processes processes;
    struct file_sink sink;
    double machine_s; /* of CPU time */
};

static double cpu_seconds(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / NS_PER_S;
}

/* A softirq at the end of a send. A function that this kernel lacks or hides gets an address without a name. */
static void find_kernel_frames(const struct kernel_symbols *functions, uint64_t frames[KERNEL_FRAME_COUNT])
{
    static const char *const names[KERNEL_FRAME_COUNT] = {"bpf_trace_run1",
                                                          "handle_softirqs",
                                                          "do_softirq",
                                                          "__local_bh_enable_ip",
                                                          "__dev_queue_xmit",
                                                          "ip_finish_output2",
                                                          "ip_output",
                                                          "__ip_queue_xmit",
                                                          "__tcp_transmit_skb",
                                                          "tcp_write_xmit",
                                                          "__tcp_push_pending_frames",
                                                          "tcp_sendmsg_locked",
                                                          "tcp_sendmsg",
                                                          "sock_write_iter",
                                                          "vfs_write",
                                                          "ksys_write"};
    for (size_t i = 0; i < KERNEL_FRAME_COUNT; i++) {
        struct symbol_range range = {0};
        frames[i] = kernel_symbols_locate(functions, names[i], &range) ? range.start + 8 : UINT64_MAX << 31 | (i + 1);
    }
}

static void open_file(struct replay *replay, const char *path, char **arguments)
{
    struct collection *collection = &replay->collection;
    processes_init_live(&replay->processes);
    collection->transcriber.transcript = file_sink_init(&replay->sink, &replay->processes);
    collection->request = &(struct request){.command_line = arguments};
    record_file_prepare(&replay->sink.file, collection);
    collection->request = NULL;
    replay->sink.file.writer.description.start = collection->transcriber.start;
    if (!record_file_open(&replay->sink.file, path) || !relay_start(&replay->sink.relay))
        errx(EXIT_FAILURE, "%s cannot be written.", path);
}

static void announce_threads(struct replay *replay)
{
    const struct machine *machine = &replay->machine;
    const struct transcript *transcript = &replay->collection.transcriber.transcript;
    for (unsigned cpu = 0; cpu < machine->cpu_count; cpu++) {
        for (unsigned thread = 0; thread < machine->threads_per_cpu; thread++)
            transcript->take_thread(transcript->context,
                                    &(struct offcpu_place){0, getpid(), machine_tid(machine, cpu, thread), 0},
                                    (char[COMM_SIZE]){"worker"});
    }
}

static void drain(struct replay *replay, uint64_t now)
{
    struct collection *collection = &replay->collection;
    collection_sleep_until(collection, now);
    if (!collector_drain(&collection->collector, now, transcribe, &collection->transcriber))
        errx(EXIT_FAILURE, "Out of memory.");
    file_sink_end_round(&replay->sink);
}

static void save(struct replay *replay, bool is_last)
{
    uint64_t horizon = replay->collection.collector.horizon;
    transcribe_status(&replay->collection.transcriber, horizon, is_last);
    file_sink_save(&replay->sink, horizon, is_last);
}

/* A drain comes just after the machine has run a window, which is then too young for it. That is the worst case. */
static void run(struct replay *replay, uint64_t window_count)
{
    uint64_t time = replay->collection.transcriber.start;
    transcribe_status(&replay->collection.transcriber, time, false);
    for (uint64_t window = 1; window <= window_count; window++) {
        replay->machine_s -= cpu_seconds(CLOCK_THREAD_CPUTIME_ID);
        machine_run_window(&replay->machine, time);
        replay->machine_s += cpu_seconds(CLOCK_THREAD_CPUTIME_ID);
        time += WINDOW_NS;
        if (replay->collection.collector.is_pressed || window % 2 == 0)
            drain(replay, time);
        if (window % SAVE_WINDOWS == 0)
            save(replay, false);
    }
    drain(replay, time + WINDOW_NS / 2);
    save(replay, true);
    if (!file_sink_close(&replay->sink))
        errx(EXIT_FAILURE, "The file cannot be saved.");
}

static void print_figures(const struct replay *replay, double seconds, double all_s, double drain_s)
{
    const struct machine *machine = &replay->machine;
    const struct collector *collector = &replay->collection.collector;
    unsigned long long lost_sums = 0;
    unsigned long long cut_dumps = 0;
    for (unsigned cpu = 0; cpu < machine->cpu_count; cpu++) {
        lost_sums += collector->program.cpus[cpu].lost_entries;
        cut_dumps += collector->program.cpus[cpu].ring_use.cut_dumps;
    }
    printf("{\"cpu_share\": %.3f, \"drain_share\": %.3f, \"sums_per_s\": %.0f, \"drawn_per_s\": %.0f, "
           "\"ticks_per_s\": %.0f, \"dump_mb_per_s\": %.0f, \"shift\": %u, \"cut_dumps\": %llu, \"lost_sums\": %llu, "
           "\"count\": %llu, \"total_ns\": %llu}\n",
           (all_s - replay->machine_s) / seconds, (drain_s - replay->machine_s) / seconds,
           (double)machine->sum_count / seconds, (double)machine->drawn_count / seconds,
           (double)machine->tick_count / seconds, (double)machine->dump_bytes / 1e6 / seconds,
           collector->stack_rate.shift, cut_dumps, lost_sums, (unsigned long long)machine->softirq_count,
           (unsigned long long)machine->softirq_ns);
}

static unsigned number(const char *text, unsigned long highest)
{
    unsigned long value = strtoul(text, NULL, 10);
    if (!value || value > highest)
        errx(2, "%s is not from 1 to %lu.", text, highest);
    return (unsigned)value;
}

int main(int argc, char **argv)
{
    if (argc != 5)
        errx(2, "Usage: replay FILE CPUS THREADS-PER-CPU SECONDS");
    static struct replay replay;
    struct collection *collection = &replay.collection;
    replay.machine = (struct machine){&collection->collector, number(argv[2], 1024),
                                      .threads_per_cpu = number(argv[3], MAX_THREADS_PER_CPU)};
    uint64_t window_count = (uint64_t)number(argv[4], 3600) * NS_PER_S / WINDOW_NS;
    kernel_symbols_load(&collection->functions, KERNEL_FUNCTIONS);
    find_kernel_frames(&collection->functions, replay.machine.kernel_frames);
    machine_init(&replay.machine, &(struct ring_options){.frequency = DEFAULT_FREQUENCY, .stack_size = MAX_STACK_SIZE});

    uint64_t start = (monotonic_ns() / WINDOW_NS + 1) * WINDOW_NS;
    collection->transcriber = (struct transcriber){&collection->collector.program,
                                                   &collection->collector.rings,
                                                   {.functions = &collection->functions},
                                                   &collection->locks,
                                                   .status_flags = OWN_CLOCK_IS_TIMER,
                                                   .slow_ns = NS_PER_S,
                                                   .first_start = start,
                                                   .start = start};
    /* As the recorder does, if it may. */
    setpriority(PRIO_PROCESS, 0, PRIO_MIN);
    double all_s = cpu_seconds(CLOCK_PROCESS_CPUTIME_ID);
    double drain_s = cpu_seconds(CLOCK_THREAD_CPUTIME_ID);
    open_file(&replay, argv[1], argv);
    announce_threads(&replay);
    run(&replay, window_count);
    print_figures(&replay, (double)(window_count * WINDOW_NS) / NS_PER_S, cpu_seconds(CLOCK_PROCESS_CPUTIME_ID) - all_s,
                  cpu_seconds(CLOCK_THREAD_CPUTIME_ID) - drain_s);
    return EXIT_SUCCESS;
}
