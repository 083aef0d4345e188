// The tracepoints that the core knows, and every field that it asks for.
#pragma once

#include "offcpu.h"

#include <array>
#include <utility>

inline constexpr std::array<std::pair<const char *, const char *>, 16> knownEvents{{
    {"irq", "softirq_entry"},
    {"irq", "softirq_exit"},
    {"irq", "softirq_raise"},
    {"irq", "irq_handler_entry"},
    {"irq", "irq_handler_exit"},
    {"irq_vectors", "local_timer_entry"},
    {"irq_vectors", "local_timer_exit"},
    {"ipi", "ipi_entry"},
    {"ipi", "ipi_exit"},
    {"lock", "contention_begin"},
    {"lock", "contention_end"},
    {"lock", "contended_release"},
    {"sched", "sched_switch"},
    {"sched", "sched_process_exit"},
    {"sched", "sched_wakeup"},
    {nullptr, nullptr},
}};

// Packed into 6 bytes, so that a fuzzer soon finds values that mean something.
inline constexpr std::array<offcpu_field, 14> knownFields{{
    {"common_flags", 0, 1},
    {"common_pid", 1, 1},
    {"vec", 2, 1},
    {"irq", 2, 1},
    {"vector", 2, 1},
    {"reason", 2, 1},
    {"lock_addr", 2, 1},
    {"prev_pid", 1, 1},
    {"next_pid", 2, 1},
    {"pid", 1, 1},
    {"flags", 3, 1},
    {"ret", 3, 1},
    {"prev_state", 3, 1},
    {"name", 4, 1},
}};
