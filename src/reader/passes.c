/*
 * The two passes without perfparser, for the static program and a build without Qt. They read only the recordings that
 * stand alone: with call chains, and with their names.
 */
#include "passes.h"

#include "offcpuhost.h"
#include "perfdata/copy.h"
#include "perfdata/extent.h"
#include "reader/events.h"
#include "reader/order.h"
#include "reader/stacks.h"

#include <errno.h>
#include <stdlib.h>

#define OTHER_PROGRAM "The full program, hotspot-softirq with Qt, reads it."

struct cgroup {
    uint64_t id;
    const char *path;
};

/* It has either a survey or a ledger. */
struct pass {
    struct recording recording;
    struct recorded_names *names;
    struct kernel_symbols kernel;
    struct offcpu_symbols symbols;
    struct table cgroups;
    struct texts paths;

    struct offcpu_survey *survey;
    uint64_t lost_samples;
    struct offcpu_ledger *ledger;
    struct stacks stacks;
};

static bool feed(struct pass *pass, const struct offcpu_record *record)
{
    return (pass->survey ? offcpu_survey_feed(pass->survey, record) : offcpu_ledger_replay(pass->ledger, record)) >= 0;
}

static size_t index_of(const struct pass *pass, const struct stored_event *event)
{
    return (size_t)(event - recording_event(&pass->recording, 0));
}

static bool note_counters(struct pass *pass, struct bytes body)
{
    for (uint64_t count = bytes_u64(&body); count && bytes_take(&body, 2 * WORD_SIZE); count--) {
        int32_t cpu = (int32_t)bytes_u64(&body);
        if (offcpu_survey_note_counter(pass->survey, cpu, (int32_t)bytes_u64(&body)))
            return false;
    }
    return true;
}

static bool take_early(void *context, const struct stored_record *record)
{
    struct pass *pass = context;
    struct bytes body = record->body;
    if (record->type == RECORD_ID_INDEX && pass->survey)
        return note_counters(pass, body);
    if (record->type == PERF_RECORD_LOST_SAMPLES)
        pass->lost_samples += bytes_u64(&body);
    if (record->type != PERF_RECORD_CGROUP)
        return true;
    struct cgroup *cgroup = TABLE_OBTAIN(&pass->cgroups, struct cgroup, &(uint64_t){bytes_u64(&body)});
    texts_add_printable(&pass->paths, bytes_string(&body));
    if (cgroup)
        cgroup->path = texts_take(&pass->paths);
    return cgroup && !pass->paths.out_of_memory;
}

static bool take_sample(struct pass *pass, const struct stored_record *stored)
{
    struct stored_sample sample;
    read_sample(&pass->recording, stored, &sample);
    uint64_t frames[MAX_USER_FRAMES];
    const struct cgroup *cgroup = sample.cgroup ? table_find(&pass->cgroups, &sample.cgroup) : NULL;
    pass->stacks.sample = &sample;
    pass->stacks.is_in_kernel = (stored->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL;
    bool is_fed =
        feed(pass, &(struct offcpu_record){OFFCPU_SAMPLE, sample.place, index_of(pass, sample.event), sample.period,
                                           sample.payload.at, sample.payload.left, .kernel_frames = frames,
                                           .kernel_frame_count = copy_chain_part(sample.chain, PERF_CONTEXT_KERNEL,
                                                                                 frames, MAX_USER_FRAMES),
                                           .symbols = &pass->symbols, .cgroup = cgroup ? cgroup->path : NULL});
    pass->stacks.sample = NULL;
    return is_fed;
}

static bool take_throttle(struct pass *pass, const struct stored_record *stored, struct offcpu_place place)
{
    struct bytes body = stored->body;
    place.time = bytes_u64(&body);
    const struct stored_event *event = recording_event(&pass->recording, bytes_u64(&body));
    return !pass->survey || !event ||
           !offcpu_survey_throttle(pass->survey, &place, index_of(pass, event), bytes_u64(&body),
                                   stored->type == PERF_RECORD_THROTTLE);
}

static bool take_task(struct pass *pass, const struct stored_record *stored, struct offcpu_record *record)
{
    struct bytes body = stored->body;
    record->place.pid = (int32_t)bytes_u32(&body);
    int32_t parent = stored->type == PERF_RECORD_COMM ? 0 : (int32_t)bytes_u32(&body);
    record->place.tid = (int32_t)bytes_u32(&body);
    record->type = stored->type == PERF_RECORD_COMM   ? OFFCPU_COMM
                   : stored->type == PERF_RECORD_FORK ? OFFCPU_FORK
                                                      : OFFCPU_EXIT;
    record->comm = record->type == OFFCPU_COMM ? bytes_string(&body) : NULL;
    record->parent = record->type == OFFCPU_FORK ? parent : 0;
    /* One flag stands for an exec, and for a fork that copies no mappings. */
    bool has_flag = stored->misc & PERF_RECORD_MISC_COMM_EXEC;
    if (pass->ledger && record->type == (has_flag ? OFFCPU_COMM : OFFCPU_FORK))
        stacks_start_process(&pass->stacks, record->place.pid, parent);
    return feed(pass, record);
}

static bool take(void *context, const struct stored_record *stored)
{
    struct pass *pass = context;
    if (stored->type == PERF_RECORD_SAMPLE)
        return take_sample(pass, stored);
    struct offcpu_record record = {0};
    read_place(&pass->recording, stored, &record.place);
    struct bytes body = stored->body;
    struct mapping mapping;
    switch (stored->type) {
    case PERF_RECORD_COMM:
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
        return take_task(pass, stored, &record);
    case PERF_RECORD_SWITCH:
    case PERF_RECORD_SWITCH_CPU_WIDE:
        record.type = stored->misc & PERF_RECORD_MISC_SWITCH_OUT ? OFFCPU_SWITCH_OUT : OFFCPU_SWITCH_IN;
        return feed(pass, &record);
    case PERF_RECORD_LOST:
        record.type = OFFCPU_LOST;
        bytes_u64(&body); /* the event's id */
        record.lost = bytes_u64(&body);
        return feed(pass, &record);
    case PERF_RECORD_THROTTLE:
    case PERF_RECORD_UNTHROTTLE:
        return take_throttle(pass, stored, record.place);
    default:
        if (pass->ledger && read_mapping(stored, &mapping))
            stacks_map(&pass->stacks, &mapping);
        return true;
    }
}

static void close_pass(struct pass *pass)
{
    if (!pass)
        return;
    stacks_deinit(&pass->stacks);
    table_deinit(&pass->cgroups);
    texts_deinit(&pass->paths);
    kernel_symbols_deinit(&pass->kernel);
    recorded_names_free(pass->names);
    recording_close(&pass->recording);
    free(pass);
}

static struct pass *open_pass(int descriptor, const struct pass_options *options, struct failure *failure)
{
    struct pass *pass = calloc(1, sizeof(*pass));
    if (!pass) {
        fail(failure, "%s", strerror(ENOMEM));
        return NULL;
    }
    struct failure cause = {""};
    if (recording_open(&pass->recording, descriptor, &cause) && has_dumps(&pass->recording))
        fail(&cause, "It has stack dumps, as the files of plain perf and of earlier releases do.");
    if (!*cause.cause && !(pass->names = recorded_names_read(descriptor, &cause)) && !*cause.cause)
        fail(&cause, "It holds no names, so it is not from `record` or is cut short.");
    if (*cause.cause) {
        fail(failure, "%.400s %s", cause.cause, pass->recording.file.header.magic ? OTHER_PROGRAM : "");
        close_pass(pass);
        return NULL;
    }
    if (options->kallsyms)
        kernel_symbols_read(&pass->kernel, options->kallsyms, KERNEL_FUNCTIONS KERNEL_VARIABLES);
    pass->symbols = (struct offcpu_symbols){&pass->kernel, kernel_symbols_name};
    pass->stacks = (struct stacks){pass->names, .kernel = &pass->kernel};
    return pass;
}

static bool check_end(enum walk_end end, struct failure *failure)
{
    if (end == WALK_IS_DAMAGED)
        return fail(failure, "It is damaged. " OTHER_PROGRAM);
    return has_reached_end(end) || fail(failure, "%s", strerror(ENOMEM));
}

static bool survey_records(struct pass *pass, struct failure *failure)
{
    enum walk_end end = read_in_order(&pass->recording, &(struct ordered_reader){pass, take_early, take});
    if (end == WALK_IS_CUT)
        offcpu_survey_note_damage(pass->survey, "The recording ends inside a record, so its last records are missing.",
                                  true);
    if (end == WALK_IS_UNFLUSHED)
        offcpu_survey_note_damage(pass->survey,
                                  "perf did not write the end of its compressed data, so up to 128 kB of its last "
                                  "records are missing. Without -z it writes all of them.",
                                  true);
    uint64_t time;
    uint64_t wall_time;
    if (read_wall_clock(pass->recording.file.descriptor, &time, &wall_time))
        offcpu_survey_set_wall_clock(pass->survey, time, wall_time);
    return check_end(end, failure) &&
           (!offcpu_survey_finish(pass->survey, pass->lost_samples) || fail(failure, "%s", strerror(ENOMEM)));
}

struct offcpu_survey *read_first_pass(int descriptor, const struct pass_options *options, struct failure *failure)
{
    struct pass *pass = open_pass(descriptor, options, failure);
    struct offcpu_survey *survey = pass ? pass->survey = start_survey(&pass->recording, options) : NULL;
    if (pass && (survey ? !survey_records(pass, failure) : !fail(failure, "%s", strerror(ENOMEM)))) {
        offcpu_survey_free(survey);
        survey = NULL;
    }
    close_pass(pass);
    return survey;
}

bool read_second_pass(int descriptor, const struct pass_options *options, struct offcpu_ledger *ledger,
                      struct failure *failure)
{
    struct pass *pass = open_pass(descriptor, options, failure);
    if (!pass)
        return false;
    pass->ledger = ledger;
    const struct offcpu_unwinder unwinder = stacks_unwinder(&pass->stacks);
    offcpu_ledger_begin_replay(ledger, &unwinder);
    enum walk_end end = read_in_order(&pass->recording, &(struct ordered_reader){pass, take_early, take});
    if (offcpu_ledger_end_replay(ledger) || stacks_lack_memory(&pass->stacks))
        end = WALK_LACKS_MEMORY;
    close_pass(pass);
    return check_end(end, failure);
}

/* C reports each lack of memory as a failure. */
void exit_when_out_of_memory(void) {}
