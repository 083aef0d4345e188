/* What the running kernel offers, by its BTF. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define KERNEL_BTF "/sys/kernel/btf/vmlinux"

struct kernel_features {
    bool has_task_registers; /* the newest helper that the program cannot do without */
    bool has_sched_exit;
    bool has_tcp_hooks;
    bool can_read_other_tasks;
    bool can_name_slab_caches;
    /* As in struct settings */
    int64_t to_preempt_count;
    int64_t to_softnet_data;
};

/* Without BTF, it has none. */
const struct kernel_features *kernel_features(void);
