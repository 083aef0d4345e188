#include "reader/stacks.h"

#include "model/cutstack.h"
#include "perfdata/samplestack.h"
#include "symbols/demangle.h"
#include "symbols/space.h"

#include <stdio.h>
#include <stdlib.h>

#define KERNEL_PID UINT64_MAX

struct process {
    uint64_t pid;
    struct space space;
};

/* The content of a region. Generated code has none. */
struct mapped_binary {
    const struct recorded_binary *recorded;
    const char *name;
};

struct known_frame {
    struct frame_key {
        uint64_t pid;
        uint64_t address;
        const struct mapped_binary *binary;
    } key;
    uint32_t number; /* from 1 */
};

void stacks_deinit(struct stacks *stacks)
{
    TABLE_FOR_EACH (struct process, process, &stacks->processes)
        space_deinit(&process->space);
    table_deinit(&stacks->processes);
    table_deinit(&stacks->binaries);
    table_deinit(&stacks->frame_ids);
    array_deinit(&stacks->frames);
    array_deinit(&stacks->result);
    lists_deinit(&stacks->lists);
    texts_deinit(&stacks->texts);
}

bool stacks_lack_memory(const struct stacks *stacks)
{
    return stacks->out_of_memory || stacks->lists.out_of_memory || stacks->texts.out_of_memory;
}

/* The library makes it printable. */
static const char *keep(struct stacks *stacks, const char *text)
{
    texts_add_printable(&stacks->texts, text);
    const char *kept = texts_take(&stacks->texts);
    return kept ? kept : "";
}

static struct space *space_of(struct stacks *stacks, int32_t pid)
{
    struct process *process = TABLE_OBTAIN(&stacks->processes, struct process, &(uint64_t){(uint32_t)pid});
    stacks->out_of_memory |= !process;
    return process ? &process->space : NULL;
}

void stacks_map(struct stacks *stacks, const struct mapping *mapping)
{
    struct space *space = mapping->pid > 0 && is_code(mapping) ? space_of(stacks, mapping->pid) : NULL;
    if (!space)
        return;
    unsigned char id[BUILD_ID_SIZE];
    size_t id_size = build_id_to_bytes(&mapping->id, id);
    const struct mapped_binary binary = {recorded_binary_of(stacks->names, id, id_size, mapping->generation),
                                         keep(stacks, basename(mapping->path))};
    struct region region = {mapping->start, mapping->end, .offset = mapping->offset};
    if (id_size || mapping->generation)
        stacks->out_of_memory |= !(region.content = TABLE_OBTAIN(&stacks->binaries, struct mapped_binary, &binary));
    stacks->out_of_memory |= !space_add(space, &region);
}

void stacks_start_process(struct stacks *stacks, int32_t pid, int32_t parent_pid)
{
    struct space *space = pid == parent_pid ? NULL : space_of(stacks, pid);
    stacks->out_of_memory |= space && !space_replace(space, parent_pid ? space_of(stacks, parent_pid) : NULL, 0);
}

static struct offcpu_frame name_user_frame(struct stacks *stacks, int32_t pid, uint64_t address,
                                           const struct region *region)
{
    const struct mapped_binary *binary = region ? region->content : NULL;
    if (!binary) {
        const char *name = recorded_generated_name(stacks->names, pid, address);
        char map[32] = "";
        if (name && *name)
            snprintf(map, sizeof(map), "perf-%d.map", pid);
        return (struct offcpu_frame){address == CUT_STACK_ADDRESS ? CUT_STACK_FRAME
                                     : name                       ? name
                                                                  : "",
                                     keep(stacks, map), false, false};
    }
    const struct recorded_function *function =
        binary->recorded ? recorded_function_at(binary->recorded, address - region->start + region->offset) : NULL;
    char *name = demangle(function ? function->name : "");
    stacks->out_of_memory |= !name;
    const struct offcpu_frame frame = {keep(stacks, name ? name : ""), binary->name, false, false};
    free(name);
    return frame;
}

/* `space` is NULL for the kernel. */
static uint32_t id_of_frame(struct stacks *stacks, const struct space *space, uint64_t address)
{
    const int32_t pid = stacks->sample->place.pid;
    const struct region *region = space_find(space, address, 0);
    const struct frame_key key = {space ? (uint32_t)pid : KERNEL_PID, address, region ? region->content : NULL};
    struct known_frame *known = TABLE_OBTAIN(&stacks->frame_ids, struct known_frame, &key);
    struct offcpu_frame *frame = known && !known->number ? array_append(&stacks->frames, sizeof(*frame)) : NULL;
    if (frame) {
        known->number = (uint32_t)stacks->frames.count;
        *frame = space ? name_user_frame(stacks, pid, address, region)
                       : (struct offcpu_frame){kernel_symbols_find(stacks->kernel, address, NULL), "", true, false};
    }
    stacks->out_of_memory |= !known || !known->number;
    return known ? known->number : 0;
}

/* A return address can lie just past the end of its function. In the kernel, that is where an interrupt has hit the
 * next. */
static size_t add_part(struct stacks *stacks, uint64_t context, const struct space *space, uint32_t *ids)
{
    uint64_t addresses[MAX_USER_FRAMES];
    size_t count = copy_chain_part(stacks->sample->chain, context, addresses, MAX_USER_FRAMES);
    for (size_t i = 0; i < count; i++)
        ids[i] = id_of_frame(stacks, space, addresses[i] - (space && i && addresses[i] != CUT_STACK_ADDRESS));
    return count;
}

static offcpu_stack current_stack(void *context, size_t skipped_frames)
{
    struct stacks *stacks = context;
    const struct space *space = space_of(stacks, stacks->sample->place.pid);
    uint32_t ids[2 * MAX_USER_FRAMES];
    size_t count = add_part(stacks, PERF_CONTEXT_KERNEL, NULL, ids);
    count += add_part(stacks, PERF_CONTEXT_USER, space, ids + count);
    if (!count)
        ids[count++] = id_of_frame(stacks, stacks->is_in_kernel ? NULL : space, stacks->sample->address);
    return count <= skipped_frames || stacks->out_of_memory
               ? OFFCPU_EMPTY_STACK
               : lists_intern(&stacks->lists, ids + skipped_frames, count - skipped_frames, sizeof(*ids));
}

static const struct offcpu_frame *frames_of(void *context, offcpu_stack stack, size_t *count)
{
    struct stacks *stacks = context;
    const uint32_t *ids = lists_at(&stacks->lists, stack, count);
    stacks->result.count = 0;
    struct offcpu_frame *frames = *count ? array_extend(&stacks->result, *count, sizeof(*frames)) : NULL;
    stacks->out_of_memory |= *count && !frames;
    *count = frames ? *count : 0;
    for (size_t i = 0; i < *count; i++)
        frames[i] = ((const struct offcpu_frame *)stacks->frames.items)[ids[i] - 1];
    return frames;
}

struct offcpu_unwinder stacks_unwinder(struct stacks *stacks)
{
    return (struct offcpu_unwinder){stacks, current_stack, frames_of};
}
