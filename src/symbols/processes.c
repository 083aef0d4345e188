#include "symbols/processes.h"

#include "base/saturate.h"
#include "model/cutstack.h"
#include "os/clock.h"
#include "symbols/demangle.h"

#include <stdlib.h>
#include <sys/utsname.h>

#define NS_PER_S 1000000000
#define SMALLEST_PAGE 4096
#define REFRESH_INTERVAL_NS 10000000
/* At about 200 bytes each */
#define MAX_SITES 65536
#define FRAMES_PER_CHECK 16384

void processes_init_live(struct processes *processes)
{
    struct utsname machine = {0};
    uname(&machine);
    snprintf(processes->architecture, sizeof(processes->architecture), "%.15s", machine.machine);
    processes->wall_start = moment_now().ns[CLOCK_REALTIME];
    processes_set_clock(processes);
}

void processes_set_clock(struct processes *processes)
{
    const struct moment now = moment_now();
    processes->wall_offset = now.ns[CLOCK_REALTIME] - now.ns[CLOCK_MONOTONIC];
}

static void free_process(struct process *process)
{
    space_deinit(&process->space);
    if (process->jit_map)
        jit_map_deinit(process->jit_map);
    free(process->jit_map);
}

void processes_deinit(struct processes *processes)
{
    TABLE_FOR_EACH (struct process, process, &processes->by_pid)
        free_process(process);
    table_deinit(&processes->by_pid);
    binaries_deinit(&processes->binaries);
    arguments_deinit(&processes->search.debug_folders);
    free((void *)processes->latest_data.path);
}

struct process *processes_find(const struct processes *processes, int32_t pid)
{
    return table_find(&processes->by_pid, &(uint64_t){(uint32_t)pid});
}

static struct process *obtain(struct processes *processes, int32_t pid)
{
    struct process *process = TABLE_OBTAIN(&processes->by_pid, struct process, &(uint64_t){(uint32_t)pid});
    processes->out_of_memory |= !process;
    if (process)
        process->space.keeps_history = processes->keeps_history;
    return process;
}

struct relatives processes_relatives(const struct processes *processes, int32_t pid)
{
    struct relatives relatives = {{pid}, 1};
    for (const struct process *process = processes_find(processes, pid);
         process && process->parent_pid && relatives.count < MAX_RELATIVES;
         process = processes_find(processes, process->parent_pid))
        relatives.pids[relatives.count++] = process->parent_pid;
    return relatives;
}

static uint64_t wall_time_of(const struct processes *processes, uint64_t time)
{
    if (time && processes->wall_offset)
        return time + processes->wall_offset;
    const time_t end = processes->search.recording_end;
    return end ? ((uint64_t)end + 1) * NS_PER_S : UINT64_MAX;
}

static struct binary *hold(struct processes *processes, const struct mapping *mapping, uint64_t time)
{
    const struct relatives relatives = processes_relatives(processes, mapping->pid);
    struct binary *binary =
        binaries_hold(&processes->binaries, &processes->search, &relatives, mapping, wall_time_of(processes, time));
    processes->out_of_memory |= !binary;
    return binary;
}

/* NULL for generated code, which some JITs keep in a file. */
static struct binary *binary_of(struct processes *processes, const struct mapping *mapping, uint64_t time)
{
    struct binary *binary = is_anonymous(mapping) ? NULL : hold(processes, mapping, time);
    bool is_missing = binary && binary->descriptor < 0 &&
                      (*binary->id.text || strncmp(mapping->path, "/memfd:", strlen("/memfd:")) != 0);
    return binary && (binary->segments.count || is_missing) ? binary : NULL;
}

/* A library can be unloaded unseen, and a JIT then gets its addresses. */
static bool holds_same_code(int32_t pid, const struct region *region, uint64_t address)
{
    const struct binary *binary = region->content;
    unsigned char in_file[256];
    unsigned char in_memory[sizeof(in_file)];
    binary_read_code(binary, address, in_file, sizeof(in_file));
    return binary->is_program || (read_memory_of(pid, in_memory, sizeof(in_memory), region->start) &&
                                  memcmp(in_file, in_memory, sizeof(in_file)) == 0);
}

/* The part of an anonymous mapping that lies where the binary of a neighbouring one has its code. */
static bool find_moved_code(const struct mapping *mapping, const struct region *neighbour, struct region *moved)
{
    struct binary *binary = neighbour ? neighbour->content : NULL;
    uint64_t first_page_end;
    /* A mapping can start before its segment does. */
    if (!binary ||
        (!binary_address_at(binary, neighbour->offset + SMALLEST_PAGE - 1, &first_page_end) &&
         !(binary_address_at(binary, neighbour->offset, &first_page_end) && (first_page_end += SMALLEST_PAGE - 1))))
        return false;
    const uint64_t bias = neighbour->start + SMALLEST_PAGE - 1 - first_page_end;
    ARRAY_FOR_EACH (const struct segment, segment, &binary->segments) {
        const uint64_t first = bias + segment->address;
        const uint64_t start = first / SMALLEST_PAGE * SMALLEST_PAGE;
        const uint64_t end = (first + segment->size + SMALLEST_PAGE - 1) / SMALLEST_PAGE * SMALLEST_PAGE;
        *moved = (struct region){start > mapping->start ? start : mapping->start, at_most(end, mapping->end),
                                 .content = binary, .born = moved->born};
        moved->offset = segment->offset + (moved->start - first);
        if (segment->is_code && moved->start < moved->end && holds_same_code(mapping->pid, moved, moved->start - bias))
            return true;
    }
    return false;
}

static void add_anonymous(struct processes *processes, struct process *process, const struct mapping *mapping,
                          uint64_t time)
{
    const struct mapping *data = &processes->latest_data;
    struct region moved = {.born = time};
    const struct region *before = space_find_before(&process->space, mapping->end);
    bool is_moved = before && before->end >= mapping->start && find_moved_code(mapping, before, &moved);
    /* If all of its code was moved, only its data is left to tell. */
    if (!is_moved && data->path && data->pid == mapping->pid && data->end == mapping->start)
        is_moved = find_moved_code(
            mapping, &(struct region){data->start, data->end, data->offset, .content = hold(processes, data, time)},
            &moved);

    process->has_generated_code |= !is_moved;
    processes->out_of_memory |=
        !space_add(&process->space, &(struct region){mapping->start, mapping->end, .born = time}) ||
        (is_moved && !space_add(&process->space, &moved));
}

static void remember_data(struct processes *processes, const struct mapping *mapping)
{
    free((void *)processes->latest_data.path);
    processes->latest_data = *mapping;
    processes->latest_data.path = is_anonymous(mapping) ? NULL : strdup(mapping->path);
}

struct mapping processes_map(struct processes *processes, const struct mapping *mapping, uint64_t time)
{
    struct process *process = is_code(mapping) ? obtain(processes, mapping->pid) : NULL;
    struct binary *binary = process ? binary_of(processes, mapping, time) : NULL;
    if (binary)
        processes->out_of_memory |= !space_add(
            &process->space, &(struct region){mapping->start, mapping->end, mapping->offset, binary, .born = time});
    else if (process)
        add_anonymous(processes, process, mapping, time);
    else
        remember_data(processes, mapping);
    return processes_identify(processes, mapping, time);
}

struct mapping processes_identify(const struct processes *processes, const struct mapping *mapping, uint64_t time)
{
    const struct process *process = processes_find(processes, mapping->pid);
    const struct region *region =
        process && is_code(mapping) ? space_find(&process->space, mapping->start, time) : NULL;
    /* Moved code may start further in. */
    if (process && region && !region->content && region->end < mapping->end)
        region = space_find(&process->space, region->end, time);
    const struct binary *binary = region ? region->content
                                  : is_anonymous(mapping)
                                      ? NULL
                                      : binaries_find(&processes->binaries, mapping, wall_time_of(processes, time));
    struct mapping result = *mapping;
    result.generation = binary ? binary->number : 0;
    if (binary && *binary->id.text)
        result.id = binary->id;
    if (region && binary && strcmp(binary->path, mapping->path) != 0) {
        result.start = region->start > mapping->start ? region->start : mapping->start;
        result.end = at_most(region->end, mapping->end);
        result.offset = region->offset + (result.start - region->start);
        result.inode = binary->status.st_ino;
        result.path = binary->path;
    }
    return result;
}

void processes_hold(struct processes *processes, const struct mapping *mapping)
{
    /* Every process has the kernel's page, also before it has entered its container. */
    if (!is_code(mapping) || strcmp(mapping->path, "[vsyscall]") == 0 || binary_of(processes, mapping, 0))
        return;
    struct jit_map *map = processes_jit_map(processes, mapping->pid);
    if (map && map->settled_count == SIZE_MAX)
        map->settled_count = map->entries.count;
}

void processes_start(struct processes *processes, int32_t pid, int32_t parent_pid, uint64_t time)
{
    struct process *process = pid == parent_pid ? NULL : obtain(processes, pid);
    const struct process *parent = parent_pid ? processes_find(processes, parent_pid) : NULL;
    if (!process)
        return;
    process->parent_pid = parent_pid ? parent_pid : process->parent_pid;
    process->has_generated_code |= parent && parent->has_generated_code;
    processes->out_of_memory |= !space_replace(&process->space, parent ? &parent->space : NULL, time);
}

void processes_end(struct processes *processes, int32_t pid)
{
    struct process *process = processes_find(processes, pid);
    if (process)
        free_process(process);
    table_remove(&processes->by_pid, &(uint64_t){(uint32_t)pid});
}

void processes_sweep(struct processes *processes)
{
    TABLE_FOR_EACH (const struct process, process, &processes->by_pid) {
        ARRAY_FOR_EACH (const struct region, region, &process->space.regions) {
            if (region->content)
                ((struct binary *)region->content)->is_in_use = true;
        }
    }
    binaries_sweep(&processes->binaries);
}

struct jit_map *processes_jit_map(struct processes *processes, int32_t pid)
{
    struct process *process = obtain(processes, pid);
    if (process && !process->jit_map && (process->jit_map = malloc(sizeof(*process->jit_map)))) {
        const struct relatives relatives = processes_relatives(processes, pid);
        jit_map_init(process->jit_map, &processes->search, &relatives, (time_t)(processes->wall_start / NS_PER_S));
    }
    if (!process || !process->jit_map)
        return NULL;
    uint64_t now = monotonic_ns();
    if (now - process->map_refreshed_at >= REFRESH_INTERVAL_NS) {
        jit_map_refresh(process->jit_map);
        process->map_refreshed_at = now;
    }
    return process->jit_map;
}

static void bound_sites(struct processes *processes)
{
    processes->frames_until_check = saturating_difference(processes->frames_until_check, processes->unwound.count);
    if (processes->frames_until_check)
        return;
    processes->frames_until_check = FRAMES_PER_CHECK;
    size_t count = 0;
    for (size_t i = 0; i < processes->binaries.all.count; i++)
        count += binaries_at(&processes->binaries, i)->sites.count;
    for (size_t i = 0; count > MAX_SITES && i < processes->binaries.all.count; i++)
        binary_forget_sites(binaries_at(&processes->binaries, i));
}

void processes_unwind(struct processes *processes, int32_t pid, uint64_t time, uint64_t register_mask,
                      struct sample_stack *stack)
{
    bound_sites(processes);
    const struct process *process = processes_find(processes, pid);
    unwind(&(struct sample_source){processes->architecture, register_mask, process ? &process->space : NULL, time},
           stack, &processes->unwound);
    stack->user_frames = processes->unwound.addresses;
    stack->user_frame_count = processes->unwound.count;
}

struct offcpu_frame processes_name_frame(struct processes *processes, int32_t pid, size_t index,
                                         char room[MAX_NAME_SIZE])
{
    const struct code_place *place = &processes->unwound.places[index];
    if (place->binary) {
        struct function *function = place->site ? place->site->function : NULL;
        if (function && !function->demangled)
            function->demangled = demangle(function->name);
        return (struct offcpu_frame){function && function->demangled ? function->demangled : "",
                                     basename(place->binary->path), false, false};
    }
    const struct jit_map *map = place->is_mapped ? processes_jit_map(processes, pid) : NULL;
    if (map && jit_map_find(map, place->address, room))
        return (struct offcpu_frame){room, map->name, false, false};
    return (struct offcpu_frame){place->address == CUT_STACK_ADDRESS ? CUT_STACK_FRAME : "", "", false, false};
}
