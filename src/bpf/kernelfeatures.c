#include "bpf/kernelfeatures.h"

#include <bpf/btf.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* Negative if there is none. */
static int64_t offset_of_cpu_variable(const struct btf *kernel, const char *name)
{
    int id = btf__find_by_name_kind(kernel, ".data..percpu", BTF_KIND_DATASEC);
    const struct btf_type *section = id > 0 ? btf__type_by_id(kernel, (__u32)id) : NULL;
    for (unsigned i = 0; section && i < btf_vlen(section); i++) {
        const struct btf_var_secinfo *variable = btf_var_secinfos(section) + i;
        if (strcmp(btf__name_by_offset(kernel, btf__type_by_id(kernel, variable->type)->name_off), name) == 0)
            return variable->offset;
    }
    return -1;
}

static int64_t distance_from_run_queue(const struct btf *kernel, const char *name)
{
    int64_t run_queue = offset_of_cpu_variable(kernel, "runqueues");
    int64_t variable = offset_of_cpu_variable(kernel, name);
    return run_queue >= 0 && variable >= 0 ? variable - run_queue : 0;
}

/* It looks into members without a name too. Negative if there is none. */
/* NOLINTNEXTLINE(misc-no-recursion): no struct contains itself */
static int64_t offset_of_member(const struct btf *kernel, int type_id, const char *name)
{
    const struct btf_type *type = type_id > 0 ? btf__type_by_id(kernel, (__u32)type_id) : NULL;
    for (unsigned i = 0; type && btf_is_composite(type) && i < btf_vlen(type); i++) {
        const struct btf_member *member = btf_members(type) + i;
        int64_t inner = !member->name_off ? offset_of_member(kernel, (int)member->type, name)
                        : strcmp(btf__name_by_offset(kernel, member->name_off), name) == 0 ? 0
                                                                                           : -1;
        if (inner >= 0)
            return btf_member_bit_offset(type, i) / CHAR_BIT + inner;
    }
    return -1;
}

/* On x86. From Linux 6.2 to 6.14, it is part of a struct. */
static int64_t distance_to_preempt_count(const struct btf *kernel)
{
    int64_t member =
        offset_of_member(kernel, btf__find_by_name_kind(kernel, "pcpu_hot", BTF_KIND_STRUCT), "preempt_count");
    int64_t distance = distance_from_run_queue(kernel, member < 0 ? "__preempt_count" : "pcpu_hot");
    return distance && member > 0 ? distance + member : distance;
}

static bool has_tracepoint(const struct btf *kernel, const char *name)
{
    char type[64];
    snprintf(type, sizeof(type), "btf_trace_%s", name);
    return btf__find_by_name_kind(kernel, type, BTF_KIND_TYPEDEF) > 0;
}

static struct kernel_features features_of(const struct btf *kernel)
{
    return (struct kernel_features){
        .has_task_registers = btf__find_by_name_kind(kernel, "bpf_task_pt_regs", BTF_KIND_FUNC) > 0,
        .has_sched_exit = has_tracepoint(kernel, "sched_exit_tp"),
        .has_tcp_hooks = has_tracepoint(kernel, "tcp_probe") && has_tracepoint(kernel, "tcp_rcv_space_adjust") &&
                         has_tracepoint(kernel, "net_dev_queue") && has_tracepoint(kernel, "inet_sock_set_state"),
        .can_read_other_tasks = btf__find_by_name_kind(kernel, "bpf_copy_from_user_task", BTF_KIND_FUNC) > 0,
        .can_name_slab_caches = btf__find_by_name_kind(kernel, "bpf_get_kmem_cache", BTF_KIND_FUNC) > 0,
        .to_preempt_count = distance_to_preempt_count(kernel),
        .to_softnet_data = distance_from_run_queue(kernel, "softnet_data"),
    };
}

const struct kernel_features *kernel_features(void)
{
    static struct kernel_features features;
    static bool is_known;
    struct btf *kernel = is_known || access(KERNEL_BTF, R_OK) ? NULL : btf__parse_raw(KERNEL_BTF);
    if (kernel)
        features = features_of(kernel);
    btf__free(kernel);
    is_known = true;
    return &features;
}
