#include "bpf/kernelfeatures.h"

#include <bpf/btf.h>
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

static struct kernel_features features_of(const struct btf *kernel)
{
    int64_t to_hot_variables = distance_from_run_queue(kernel, "pcpu_hot");
    return (struct kernel_features){
        .has_task_registers = btf__find_by_name_kind(kernel, "bpf_task_pt_regs", BTF_KIND_FUNC) > 0,
        .has_sched_exit = btf__find_by_name_kind(kernel, "btf_trace_sched_exit_tp", BTF_KIND_TYPEDEF) > 0,
        .can_name_slab_caches = btf__find_by_name_kind(kernel, "bpf_get_kmem_cache", BTF_KIND_FUNC) > 0,
        .to_preempt_count = to_hot_variables ? to_hot_variables : distance_from_run_queue(kernel, "__preempt_count"),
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
