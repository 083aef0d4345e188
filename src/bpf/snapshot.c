/* Reads the state of the running program, which goes on changing meanwhile. */
#include "bpf/program.h"

#include "collector.skel.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <string.h>

#define BATCH_SIZE 256

/* By batches, since a walk from key to key starts anew whenever its key is deleted. */
static bool read_values(const struct bpf_map *map, struct array *values)
{
    struct sleeping_wait_key keys[BATCH_SIZE]; /* the largest that a map has */
    __u64 position = 0;
    for (int error = 0, batch = 0; !error; batch++) {
        void *room = array_extend(values, BATCH_SIZE, bpf_map__value_size(map));
        if (!room)
            return false;
        __u32 count = BATCH_SIZE;
        error = bpf_map_lookup_batch(bpf_map__fd(map), batch ? &position : NULL, &position, keys, room, &count, NULL);
        values->count -= BATCH_SIZE - (!error || error == -ENOENT ? count : 0);
    }
    return true;
}

static bool read_spins(const struct lock_cpu *cpu, struct array *waits)
{
    for (size_t depth = 0; depth < MAX_SPIN_DEPTH && depth < __atomic_load_n(&cpu->spin_depth, __ATOMIC_ACQUIRE);
         depth++) {
        const struct open_lock_wait *live = &cpu->spins[depth];
        struct open_lock_wait *copy = array_append(waits, sizeof(*copy));
        if (!copy)
            return false;
        *copy = *live;
        __atomic_thread_fence(__ATOMIC_ACQUIRE);
        /* Another wait may have taken its place. */
        if (!copy->is_wanted || !live->is_wanted ||
            live->so_far.interval.amounts.start != copy->so_far.interval.amounts.start)
            waits->count--;
    }
    return true;
}

static void add_owner_stack(const struct program *program, struct stacked_lock_wait *wait)
{
    struct lock_details *lock = &wait->lock;
    const struct owner_stack *live = &program->owner_stacks[owner_stack_index(lock->address, lock->owner)];
    const struct owner_stack stack = *live;
    __atomic_thread_fence(__ATOMIC_ACQUIRE);
    if (lock->owner_tid > 0 && stack.lock == lock->address && stack.owner == lock->owner &&
        stack.time >= wait->interval.amounts.start && live->owner == stack.owner && live->time == stack.time)
        memcpy(lock->owner_frames, stack.frames, sizeof(stack.frames));
}

static bool read_lock_waits(const struct program *program, struct array *waits)
{
    for (unsigned cpu = 0; cpu < program->cpu_count; cpu++) {
        if (!read_spins(&program->lock_cpus[cpu], waits))
            return false;
    }
    if (!read_values(program->object->maps.sleeping_waits, waits))
        return false;
    if (waits->count)
        program_run_iterator(program->object->links.look_at_owner);
    ARRAY_FOR_EACH (struct open_lock_wait, wait, waits)
        add_owner_stack(program, &wait->so_far);
    return true;
}

bool program_take_snapshot(const struct program *program, struct snapshot *snapshot)
{
    snapshot->threads.count = snapshot->lock_waits.count = snapshot->connections.count = 0;
    return read_values(program->object->maps.threads, &snapshot->threads) &&
           read_values(program->object->maps.connections, &snapshot->connections) &&
           (!program->lock_cpus || read_lock_waits(program, &snapshot->lock_waits));
}

void snapshot_deinit(struct snapshot *snapshot)
{
    array_deinit(&snapshot->threads);
    array_deinit(&snapshot->lock_waits);
    array_deinit(&snapshot->connections);
}
