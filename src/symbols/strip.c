#include "symbols/strip.h"

#include "os/files.h"
#include "perfdata/copy.h"
#include "perfdata/extent.h"
#include "perfdata/storednames.h"
#include "symbols/changes.h"
#include "symbols/kallsyms.h"

#include <errno.h>
#include <stdlib.h>

struct pass {
    struct stripping *stripping;
    struct copy copy;
};

void stripping_deinit(struct stripping *stripping)
{
    stripping->processes->search.names = NULL;
    recorded_names_free(stripping->own_names);
    names_deinit(&stripping->names);
}

static void take_change(void *context, const struct change *change)
{
    struct stripping *stripping = context;
    if (change->record.type == PERF_RECORD_KSYMBOL && stripping->kernel)
        kernel_names_announce(stripping->kernel, &change->record, change->time);
    else if (change->mapping.path)
        processes_map(stripping->processes, &change->mapping, change->time);
    else if (change->pid)
        processes_start(stripping->processes, change->pid, change->parent_pid, change->time);
}

bool stripping_survey(struct stripping *stripping)
{
    const struct recording *recording = stripping->recording;
    struct processes *processes = stripping->processes;
    const int descriptor = recording->file.descriptor;
    struct stat status = {0};
    fstat(descriptor, &status);
    processes->keeps_history = true;
    processes->search.recording_end = status.st_mtime;
    processes->search.names = stripping->own_names = recorded_names_read(descriptor, &(struct failure){""});

    struct array room = {0};
    const char *architecture = recording_text(recording, FEATURE_ARCHITECTURE, &room);
    if (*architecture)
        snprintf(processes->architecture, sizeof(processes->architecture), "%.15s", architecture);
    array_deinit(&room);
    uint64_t time = 0;
    uint64_t wall_time = 0;
    read_wall_clock(descriptor, &time, &wall_time);
    processes->wall_offset = wall_time - time;

    struct changes changes = {0};
    stripping->end = changes_read(&changes, recording);
    const struct build_id *kernel = changes_listed_id(&changes, KERNEL_NAME);
    processes->search.is_of_other_kernel =
        !stripping->kernel && (kernel ? !is_same_build(kernel, (const struct build_id[]){kernel_build_id()})
                                      : !kallsyms_fit_recording(RUNNING_KALLSYMS, descriptor));
    changes_visit(&changes, take_change, stripping);
    changes_deinit(&changes);
    return stripping->end != WALK_LACKS_MEMORY && !processes->out_of_memory;
}

static void name_kernel_part(struct kernel_names *kernel, const struct stored_sample *sample, bool is_in_kernel)
{
    uint64_t frames[MAX_USER_FRAMES];
    kernel_names_add_frames(kernel, frames,
                            copy_chain_part(sample->chain, PERF_CONTEXT_KERNEL, frames, MAX_USER_FRAMES),
                            sample->place.time);
    kernel_names_add_frames(kernel, &sample->address, is_in_kernel, sample->place.time);
    for (struct bytes payload = sample->payload; payload.left >= WORD_SIZE;)
        kernel_names_add_word(kernel, bytes_u64(&payload));
}

static void take_sample(struct pass *pass, const struct stored_record *record, const struct stored_sample *sample)
{
    struct stripping *stripping = pass->stripping;
    const uint16_t mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
    uint64_t registers[1 + 64];
    uint64_t frames[MAX_USER_FRAMES];
    /* Registers without dumps, as perf adds to -g on arm64, say less than the kernel's walk. */
    struct bytes stored_registers = sample->event->attributes.sample_type & PERF_SAMPLE_STACK_USER
                                        ? sample->registers
                                        : bytes_of(sample->registers.at, 0);
    struct sample_stack stack = {.user_frames = frames,
                                 .user_frame_count =
                                     copy_chain_part(sample->chain, PERF_CONTEXT_USER, frames, MAX_USER_FRAMES),
                                 .registers = registers,
                                 .register_count = stored_registers.left / WORD_SIZE,
                                 .bytes = sample->dump.at,
                                 .size = sample->dump.left,
                                 .reaches_top = sample->is_dump_short};
    bytes_copy(&stored_registers, registers, stored_registers.left);
    /* Even without a chain, the sample's own address needs a name. */
    if (!stack.user_frame_count && mode == PERF_RECORD_MISC_USER)
        frames[stack.user_frame_count++] = sample->address;

    processes_unwind(stripping->processes, sample->place.pid, sample->place.time,
                     sample->event->attributes.sample_regs_user, &stack);
    names_add_stack(&stripping->names, stripping->processes, sample->place.pid);
    if (stripping->kernel)
        name_kernel_part(stripping->kernel, sample, mode == PERF_RECORD_MISC_KERNEL);
    if (stripping->keeps_dumps)
        copy_record(&pass->copy, record);
    else
        copy_sample(&pass->copy, record, sample, &stack);
}

static void take_mapping(struct pass *pass, const struct stored_record *record, const struct mapping *stored,
                         uint64_t time)
{
    const struct mapping mapping = processes_identify(pass->stripping->processes, stored, time);
    /* The sample's id fields follow the padded path. */
    struct bytes end = record->body;
    bytes_take(&end, sizeof(struct mapping_body) + round_to_words(strlen(stored->path) + 1));
    size_t path_size = round_to_words(strlen(mapping.path) + 1);
    size_t size = RECORD_HEADER_SIZE + sizeof(struct mapping_body) + path_size + end.left;
    if (end.has_overrun || size > MAX_RECORD_SIZE) {
        copy_record(&pass->copy, record);
        return;
    }
    struct {
        struct perf_event_header header;
        struct mapping_body body;
        char rest[MAX_RECORD_SIZE];
    } changed;
    changed.header =
        (struct perf_event_header){record->type, record->misc & ~PERF_RECORD_MISC_MMAP_BUILD_ID, (uint16_t)size};
    changed.body = encode_mapping(&mapping, &changed.header.misc);
    strncpy(changed.rest, mapping.path, path_size);
    memcpy(changed.rest + path_size, end.at, end.left);
    copy_record(&pass->copy, &(struct stored_record){record->type, .start = &changed, .size = size,
                                                     .was_compressed = record->was_compressed});
}

static bool take_record(void *context, const struct stored_record *record)
{
    struct pass *pass = context;
    const struct recording *recording = pass->stripping->recording;
    struct stored_sample sample;
    struct mapping mapping;
    struct offcpu_place place;
    if (record->type == PERF_RECORD_SAMPLE) {
        if (!read_sample(recording, record, &sample))
            return false;
        take_sample(pass, record, &sample);
    } else if (record->type == PERF_RECORD_MMAP2 && !pass->stripping->own_names && read_mapping(record, &mapping) &&
               mapping.pid > 0 && read_place(recording, record, &place)) {
        take_mapping(pass, record, &mapping, place.time);
    } else {
        copy_record(&pass->copy, record);
    }
    return !ferror(pass->copy.out);
}

static bool finish_names(struct stripping *stripping)
{
    struct names *names = &stripping->names;
    if (stripping->own_names) {
        names->stored.count = 0;
        return load_stored_names(&stripping->recording->file, &names->stored);
    }
    if (stripping->kernel && !kernel_names_flush(stripping->kernel))
        return false;
    if (stripping->kernel)
        names_add_kernel_symbols(names, &stripping->kernel->text);
    names_find_awaited(names, stripping->processes);
    return names_flush(names);
}

static bool write_part(struct pass *pass, size_t index, FILE *out, struct failure *failure)
{
    struct stripping *stripping = pass->stripping;
    const struct recording_part *part = array_at(&stripping->recording->parts, index, sizeof(*part));
    if (!copy_begin(&pass->copy, stripping->recording, part, stripping->keeps_dumps, out))
        return fail(failure, "%s", strerror(ENOMEM));
    enum walk_end end = walk_records(&part->file, part->records, take_record, pass);
    bool has_memory = index || finish_names(stripping);
    has_memory &= copy_end(&pass->copy, end, &stripping->names.stored) && end != WALK_LACKS_MEMORY;
    if (fflush(out) || ferror(out))
        return fail(failure, "%s", strerror(errno));
    if (!has_memory)
        return fail(failure, "%s", strerror(ENOMEM));
    return has_reached_end(end) || fail(failure, "It is damaged.");
}

bool stripping_write(struct stripping *stripping, FILE *const *outputs, struct failure *failure)
{
    const char *architecture = stripping->processes->architecture;
    if (!stripping->keeps_dumps && has_dumps(stripping->recording) &&
        !architecture_of_sample(architecture, PERF_SAMPLE_REGS_ABI_64) &&
        !architecture_of_sample(architecture, PERF_SAMPLE_REGS_ABI_32))
        return fail(failure, "Only the stacks of x86 and arm64 can be unwound here.");
    struct pass *pass = malloc(sizeof(*pass));
    if (!pass)
        return fail(failure, "%s", strerror(ENOMEM));
    pass->stripping = stripping;
    /* The part with the header comes last, since it has the names of all. */
    size_t left = stripping->recording->parts.count;
    while (left && write_part(pass, left - 1, outputs[left - 1], failure))
        left--;
    free(pass);
    return !left;
}
