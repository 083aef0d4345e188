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

#endif
