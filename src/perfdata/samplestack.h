/* Where a thread was, as the kernel has sampled it or as the recorder has unwound it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define MAX_KERNEL_FRAMES 255
#define MAX_USER_FRAMES 1000

/* A zeroed one is for a sample without a stack. Frames are innermost first, and have no context markers. */
struct sample_stack {
    uint16_t mode; /* PERF_RECORD_MISC_KERNEL or _USER */
    uint64_t address;
    const uint64_t *kernel_frames;
    size_t kernel_frame_count;
    /* Before unwinding, these are the kernel's walk along frame pointers, which can hold any word of the program. */
    const uint64_t *user_frames;
    size_t user_frame_count;

    /* The dump */
    const uint64_t *registers; /* their ABI, and then those of the event's mask */
    size_t register_count;
    const void *bytes; /* from the stack pointer up */
    size_t size;
    bool reaches_top; /* so the stack has no frame beyond */
};
