#include "decode/taskstate.h"

#include "decode/frames.h"

/* The bit above these marks a preemption. Where it lies depends on the kernel. */
#define BLOCKED_STATES 0xffU
/* Before Linux 4.14, an idle worker was uninterruptible with this bit. */
#define OLD_TASK_NOLOAD 0x400U

/* As the BPF collector decides: what the kernel flags as I/O, and any wait in fsync() or its kin. */
/* clang-format off */
static const char *const io_code[] = {
    "io_schedule*", "blk_io_schedule", "mutex_lock_io*", "wait_for_completion_io*",
    "vfs_fsync*", "do_fsync", "ksys_sync*", "sync_filesystem", "sync_file_range",
    "__x64_sys_fsync", "__x64_sys_fdatasync", "__arm64_sys_fsync", "__arm64_sys_fdatasync", NULL,
};
/* clang-format on */

enum activity reason_of_switch(uint32_t state, const struct offcpu_record *record, bool *is_guess)
{
    if (state == UNKNOWN_TASK_STATE)
        return ACTIVITY_OFF_CPU;
    if (!(state & BLOCKED_STATES))
        return ACTIVITY_RUN_QUEUE;
    if (!(state & TASK_UNINTERRUPTIBLE) || state & OLD_TASK_NOLOAD)
        return ACTIVITY_SLEEP;
    size_t named_count = 0;
    for (size_t depth = 0; depth < record->kernel_frame_count; depth++) {
        const char *name = frame_name(record, depth);
        if (is_one_of(name, io_code))
            return ACTIVITY_IO_WAIT;
        named_count += *name != '\0';
    }
    *is_guess |= named_count < 2;
    return named_count < 2 ? ACTIVITY_IO_WAIT : ACTIVITY_SLEEP;
}
