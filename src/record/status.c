/* The transcriber's records about the recorder itself. */
#include "record/transcriber.h"

#include "base/saturate.h"

#include <string.h>

static uint64_t highest_slow_ns(const struct transcriber *transcriber, unsigned type)
{
    uint64_t highest_ns = transcriber->slow_ns;
    for (unsigned cpu = 0; cpu < transcriber->program->cpu_count; cpu++) {
        uint64_t ns = transcriber->program->cpus[cpu].samplers[type].highest_slow_ns;
        highest_ns = ns > highest_ns ? ns : highest_ns;
    }
    return highest_ns;
}

static uint64_t delay_count(const struct program *program)
{
    uint64_t count = 0;
    for (unsigned cpu = 0; cpu < program->cpu_count; cpu++)
        count += program->lock_cpus[cpu].delay_count;
    return count;
}

static void transcribe_lock_status(struct transcriber *transcriber, uint64_t time)
{
    const struct lock_request *request = transcriber->locks->request;
    struct own_record status = {{
                                    [OWN_FLAGS] = transcriber->locks->status_flags,
                                    [OWN_NS] = request->delay_ns,
                                    [OWN_COUNT] = delay_count(transcriber->program) - transcriber->earlier_delay_count,
                                    [OWN_SLOW_NS] = highest_slow_ns(transcriber, ENTRY_LOCK),
                                },
                                .name = request->delayed_lock ? request->delayed_lock : ""};
    status.name_length = strnlen(status.name, OWN_MAX_NAME);
    program_count_lock_failures(transcriber->program, transcriber->lock_failures);
    for (size_t i = 0; i < LOCK_FAILURE_COUNT; i++)
        status.values[OWN_TASK_FAILURES + i] =
            saturating_difference(transcriber->lock_failures[i], transcriber->earlier_lock_failures[i]);
    transcribe_threadless(transcriber, OWN_EVENT_LOCK_STATUS, time, &status);
}

void transcribe_status(struct transcriber *transcriber, uint64_t time, bool is_last)
{
    transcriber->lost_threads = 0;
    for (unsigned cpu = 0; cpu < transcriber->program->cpu_count; cpu++)
        transcriber->lost_threads += transcriber->program->cpus[cpu].lost_threads;
    uint64_t idle_slow_ns = highest_slow_ns(transcriber, ENTRY_TIMES);
    uint64_t blocked_slow_ns = highest_slow_ns(transcriber, SAMPLER_BLOCKED);
    transcribe_threadless(
        transcriber, OWN_EVENT_STATUS, time,
        &(struct own_record){{
                                 [OWN_FORMAT_VERSION] = OWN_VERSION,
                                 [OWN_FLAGS] = transcriber->status_flags | (is_last ? OWN_IS_LAST : 0) |
                                               (transcriber->rings->misses_cpus ? OWN_MISSES_CPUS : 0),
                                 [OWN_START] = transcriber->start,
                                 [OWN_WALL_TIME] = transcriber->wall_time,
                                 [OWN_LOST_THREADS] = transcriber->lost_threads,
                                 [OWN_LOST_SAMPLES] = transcriber->lost_samples,
                                 [OWN_SLOW_NS] = transcriber->slow_ns,
                                 [OWN_SOFTIRQ_SLOW_NS] = highest_slow_ns(transcriber, ENTRY_SOFTIRQ),
                                 [OWN_HARDIRQ_SLOW_NS] = highest_slow_ns(transcriber, ENTRY_HARDIRQ),
                                 [OWN_WAIT_SLOW_NS] = idle_slow_ns > blocked_slow_ns ? idle_slow_ns : blocked_slow_ns,
                             },
                             .name = ""});
    if (transcriber->locks->request)
        transcribe_lock_status(transcriber, time);
    if (transcriber->program->has_requests)
        transcribe_request_status(transcriber, time);
}

static void transcribe_misses(struct transcriber *transcriber, uint64_t time, uint64_t misses)
{
    const struct transcript *transcript = &transcriber->transcript;
    if (misses > transcriber->misses) {
        transcriber->lost_records += misses - transcriber->misses;
        transcript->take_loss(transcript->context, &(struct offcpu_place){time, -1, -1, 0},
                              misses - transcriber->misses);
    }
    transcriber->misses = misses;
}

/* So that the status can say why, before the losses themselves are written. */
static void note_losses(struct transcriber *transcriber, uint64_t misses)
{
    const struct program *program = transcriber->program;
    for (unsigned cpu = 0; cpu < program->cpu_count; cpu++)
        transcriber->status_flags |= program->cpus[cpu].lost_entries ? OWN_FILLED_LOG : 0;
    transcriber->status_flags |= misses > transcriber->misses ? OWN_WAS_SKIPPED : 0;
    transcriber->lost_samples += transcriber->rings->failure_count - transcriber->ring_failures;
    transcriber->ring_failures = transcriber->rings->failure_count;
}

void transcribe_totals(struct transcriber *transcriber, uint64_t time, uint64_t now, bool is_last)
{
    uint64_t misses = transcriber->spares_kernel ? transcriber->misses : program_misses(transcriber->program);
    /* What the programs have missed before the start does not matter. */
    if (!transcriber->machine.time) {
        transcriber->misses = misses;
        transcriber->earlier_request_losses.misses =
            transcriber->program->has_requests ? program_request_misses(transcriber->program) : 0;
        if (transcriber->locks->request)
            program_count_lock_failures(transcriber->program, transcriber->earlier_lock_failures);
    }
    note_losses(transcriber, misses);
    transcribe_status(transcriber, time, is_last);
    if (!transcriber->spares_kernel)
        read_steal_time(&transcriber->machine, transcriber->program);
    transcriber->lost_records +=
        transcribe_machine(&transcriber->machine, transcriber->program, &transcriber->transcript, time, now);
    transcribe_misses(transcriber, time, misses);
}

/* One that has risen stays up while its budget is in use. */
static void restart_thresholds(struct cpu_state *cpu, uint64_t epoch)
{
    for (struct sampler *sampler = cpu->samplers; sampler < cpu->samplers + SAMPLER_COUNT; sampler++)
        sampler->highest_slow_ns = sampler->epoch + 1 >= epoch ? sampler->slow_ns : 0;
    cpu->request_budgets[0].highest_slow_ns = cpu->request_budgets[1].highest_slow_ns = 0;
}

void transcriber_restart(struct transcriber *transcriber, uint64_t start)
{
    const struct program *program = transcriber->program;
    transcriber->wall_time += start - transcriber->start;
    transcriber->start = start;
    transcriber->lost_samples = 0;
    transcriber->earlier_request_losses = transcriber->request_losses;
    for (unsigned cpu = 0; cpu < program->cpu_count; cpu++)
        restart_thresholds(&program->cpus[cpu], start >> EPOCH_BITS);
    if (!transcriber->locks->request)
        return;
    /* As the latest status has told them, so that none falls between two intervals. */
    for (size_t i = 0; i < LOCK_FAILURE_COUNT; i++)
        transcriber->earlier_lock_failures[i] = transcriber->lock_failures[i];
    transcriber->earlier_delay_count = delay_count(program);
}
