/*
 * Tells what holds a lock, and who owns it. The loader names global variables.
 *
 * A lock is taken for a field of some struct if that struct points to itself. No pointer of a mere guess is followed,
 * since it could lead to a device's registers.
 */
#pragma once

#include "bpf/lockstate.bpf.h"

#define CACHE_LINE 64
#define OWNER_FLAGS 7UL
#define RWSEM_READER_OWNED 1UL

#define HOLDER(type, field, address) ((type *)((address)-bpf_core_field_offset(type, field)))
#define SET_NAME(name, literal) (__builtin_memcpy((name)->text, literal, sizeof(literal)), true)
#define HAS_NAME(name, literal) has_name(name, literal, sizeof(literal))

/* Since Linux 6.13 */
extern struct kmem_cache *bpf_get_kmem_cache(__u64 address) __ksym __weak;

static __always_inline bool has_name(const struct lock_name *name, const char *literal, unsigned size)
{
    char difference = 0;
#pragma unroll
    for (unsigned i = 0; i < size; i++)
        difference = (char)(difference | (name->text[i] ^ literal[i]));
    return !difference;
}

static __always_inline bool is_run_queue_lock(__u64 address)
{
    struct rq *rq = HOLDER(struct rq, __lock, address);
    return bpf_core_field_exists(struct cfs_rq, rq) && BPF_CORE_READ(rq, cfs.rq) == rq;
}

/* With NUMA or without, a zone lies in the array of the node that it points to. */
static __always_inline bool is_zone_lock(__u64 address)
{
    struct zone *zone = HOLDER(struct zone, lock, address);
    __u64 offset =
        (__u64)zone - (__u64)BPF_CORE_READ(zone, zone_pgdat) - bpf_core_field_offset(struct pglist_data, node_zones);
    return offset < bpf_core_field_size(struct pglist_data, node_zones) &&
           offset % bpf_core_type_size(struct zone) == 0;
}

static __always_inline bool name_by_structure(struct lock_name *name, __u64 address, struct task_struct *task)
{
    struct sighand_struct *signals = HOLDER(struct sighand_struct, siglock, address);
    if (HOLDER(struct mm_struct, mmap_lock, address) == BPF_CORE_READ(task, mm))
        return SET_NAME(name, "mmap_lock");
    if (signals == BPF_CORE_READ(task, sighand) || signals == BPF_CORE_READ(task, real_parent, sighand))
        return SET_NAME(name, "siglock");
    if (is_run_queue_lock(address))
        return SET_NAME(name, "rq_lock");
    return is_zone_lock(address) && SET_NAME(name, "zone_lock");
}

static __noinline void name_lock(struct lock_name *name, __u64 address, struct task_struct *task)
{
    __builtin_memset(name, 0, sizeof(*name));
    if (name_by_structure(name, address, task) || !lock_settings.knows_slab_caches)
        return;
    struct kmem_cache *cache = bpf_get_kmem_cache(address);
    if (!cache)
        return;
    name->text[0] = '&';
    bpf_probe_read_kernel_str(name->text + 1, sizeof(name->text) - 1, BPF_CORE_READ(cache, name));

    /* Those of another process. Both caches align their objects. */
    if (HAS_NAME(name, "&mm_struct") && (__u64)HOLDER(struct mm_struct, mmap_lock, address) % CACHE_LINE == 0)
        (void)SET_NAME(name, "mmap_lock\0");
    else if (HAS_NAME(name, "&sighand_cache") &&
             (__u64)HOLDER(struct sighand_struct, siglock, address) % CACHE_LINE == 0)
        (void)SET_NAME(name, "siglock\0\0\0\0\0\0\0");
}

static __always_inline bool is_wanted_lock(const struct lock_details *lock)
{
    __u64 inside = 0;
    for (__u32 i = 0; i < MAX_LOCK_FILTERS && i < lock_settings.range_count; i++)
        inside |= ~(lock->address - lock_settings.ranges[i].start) & (lock->address - lock_settings.ranges[i].end) &
                  ~(lock->address ^ lock_settings.ranges[i].start);
    return (!lock_settings.range_count && !lock_settings.name_count) || inside >> 63 ||
           (lock_settings.name_count && bpf_map_lookup_elem(&lock_names, &lock->name));
}

/* The task, or 0. Of an rwsem's readers the kernel notes only one, which may have left. */
static __always_inline __u64 owner_of_lock(__u64 address, __u32 flags)
{
    const struct mutex *mutex = (const struct mutex *)address;
    const struct rw_semaphore *rwsem = (const struct rw_semaphore *)address;
    __u64 owner = 0;
    if (flags & LOCK_MUTEX && bpf_core_field_exists(mutex->owner)) {
        owner = BPF_CORE_READ(mutex, owner.counter);
    } else if ((flags == LOCK_READ || flags == LOCK_WRITE) && bpf_core_field_exists(rwsem->owner)) {
        owner = BPF_CORE_READ(rwsem, owner.counter);
        owner = owner & RWSEM_READER_OWNED ? 0 : owner;
    } else if (flags == LOCK_RT && bpf_core_type_exists(struct rt_mutex_base)) {
        owner = (__u64)BPF_CORE_READ((const struct rt_mutex_base *)address, owner);
    }
    return owner & ~OWNER_FLAGS;
}
