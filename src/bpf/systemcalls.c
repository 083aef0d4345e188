#include "bpf/systemcalls.h"

#include <string.h>
#include <sys/syscall.h>

/* clang-format off */
static const __u8 native_calls[SYSTEM_CALL_COUNT] = {
    [SYS_futex] = CALL_FUTEX, [SYS_futex_waitv] = CALL_OTHER_FUTEX,
    [SYS_epoll_pwait] = CALL_POLL, [SYS_epoll_pwait2] = CALL_POLL, [SYS_ppoll] = CALL_POLL, [SYS_pselect6] = CALL_POLL,
    [SYS_io_uring_enter] = CALL_POLL, [SYS_io_getevents] = CALL_POLL, [SYS_io_pgetevents] = CALL_POLL,
    [SYS_recvfrom] = CALL_SOCKET, [SYS_recvmsg] = CALL_SOCKET, [SYS_recvmmsg] = CALL_SOCKET,
    [SYS_sendto] = CALL_SOCKET, [SYS_sendmsg] = CALL_SOCKET, [SYS_sendmmsg] = CALL_SOCKET, [SYS_connect] = CALL_SOCKET,
    [SYS_accept] = CALL_ACCEPT, [SYS_accept4] = CALL_ACCEPT,
    [SYS_read] = CALL_BY_DESCRIPTOR, [SYS_readv] = CALL_BY_DESCRIPTOR, [SYS_preadv2] = CALL_BY_DESCRIPTOR,
    [SYS_write] = CALL_BY_DESCRIPTOR, [SYS_writev] = CALL_BY_DESCRIPTOR, [SYS_pwritev2] = CALL_BY_DESCRIPTOR,
    [SYS_sendfile] = CALL_BY_DESCRIPTOR, [SYS_splice] = CALL_BY_DESCRIPTOR,
    [SYS_nanosleep] = CALL_TIMER, [SYS_clock_nanosleep] = CALL_TIMER,
    [SYS_wait4] = CALL_CHILD, [SYS_waitid] = CALL_CHILD, [SYS_clone] = CALL_CHILD, [SYS_clone3] = CALL_CHILD,
    [SYS_fsync] = CALL_SYNC, [SYS_fdatasync] = CALL_SYNC, [SYS_sync] = CALL_SYNC, [SYS_syncfs] = CALL_SYNC,
    [SYS_msync] = CALL_SYNC, [SYS_sync_file_range] = CALL_SYNC,
#ifdef __x86_64__
    [SYS_epoll_wait] = CALL_POLL, [SYS_poll] = CALL_POLL, [SYS_select] = CALL_POLL, [SYS_vfork] = CALL_CHILD,
#endif
};

/* Those that i386 and 32-bit Arm number alike. No header here has them. */
static const __u8 calls_of_32_bits[SYSTEM_CALL_COUNT] = {
    [3] = CALL_BY_DESCRIPTOR, [4] = CALL_BY_DESCRIPTOR,                  /* read, write */
    [145] = CALL_BY_DESCRIPTOR, [146] = CALL_BY_DESCRIPTOR,              /* readv, writev */
    [240] = CALL_FUTEX, [422] = CALL_FUTEX,                              /* futex, futex_time64 */
    [142] = CALL_POLL, [168] = CALL_POLL, [413] = CALL_POLL, [414] = CALL_POLL, /* select, poll, and with 64-bit times */
    [162] = CALL_TIMER, [407] = CALL_TIMER,                              /* nanosleep, clock_nanosleep_time64 */
    [114] = CALL_CHILD, [190] = CALL_CHILD,                              /* wait4, vfork */
    [36] = CALL_SYNC, [118] = CALL_SYNC, [144] = CALL_SYNC, [148] = CALL_SYNC, /* sync, fsync, msync, fdatasync */
};
/* clang-format on */

void describe_system_calls(struct settings *settings)
{
    memcpy(settings->calls[0], native_calls, sizeof(native_calls));
    memcpy(settings->calls[1], calls_of_32_bits, sizeof(calls_of_32_bits));
}
