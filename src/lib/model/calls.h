/* What a thread slept in. Files store these numbers. The kernel's program includes this too, and so it has no includes.
 */
#pragma once

enum sleep_call {
    CALL_UNKNOWN,
    CALL_OTHER,
    CALL_FUTEX,
    CALL_POLL,
    CALL_SOCKET,
    CALL_PIPE,
    CALL_TIMER,
    CALL_CHILD,
    CALL_MEMORY,
    CALL_STOPPED,
    CALL_COUNT,
};

/* NULL if it is unknown */
static inline const char *call_name(enum sleep_call call)
{
    static const char *const names[CALL_COUNT] = {"",     "other", "futex", "poll",   "socket",
                                                  "pipe", "timer", "child", "memory", "stopped"};
    return call ? names[call] : (const char *)0;
}
