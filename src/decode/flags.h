/* Bits that the kernel puts into tracepoint payloads. */
#ifndef OFFCPU_DECODE_FLAGS_H
#define OFFCPU_DECODE_FLAGS_H

/* common_flags */
enum {
    TRACE_FLAG_HARDIRQ = 0x08,
    TRACE_FLAG_SOFTIRQ = 0x10,
    TRACE_FLAG_NMI = 0x40,
    TRACE_FLAGS_OF_CONTEXT = TRACE_FLAG_HARDIRQ | TRACE_FLAG_SOFTIRQ | TRACE_FLAG_NMI,
};

/* The flags of lock:contention_begin */
enum {
    LOCK_SPIN = 0x01,
    LOCK_READ = 0x02,
    LOCK_WRITE = 0x04,
    LOCK_RT = 0x08,
    LOCK_PERCPU = 0x10,
    LOCK_MUTEX = 0x20,
};

#endif
