/* Where the kernel has put a BPF program's machine code. */
#pragma once

#include <linux/types.h>
#include <stddef.h>

#define MAX_BPF_FUNCTIONS 256

struct bpf_code {
    size_t count; /* 0 without the right to see the kernel's addresses */
    __u64 starts[MAX_BPF_FUNCTIONS];
    __u32 sizes[MAX_BPF_FUNCTIONS];
};

/* Takes the program's descriptor. */
void locate_bpf_code(int program, struct bpf_code *code);
