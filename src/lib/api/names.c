/* The names of the exported constants. */
#include "model/kinds.h"
#include "model/locks.h"

const char *offcpu_kind_name(enum offcpu_kind kind)
{
    return (unsigned)kind < KIND_COUNT ? kind_table[kind].name : NULL;
}

const char *offcpu_kind_column_name(enum offcpu_kind kind)
{
    return (unsigned)kind < KIND_COUNT ? kind_table[kind].column : NULL;
}

const char *offcpu_method_name(enum offcpu_method method)
{
    static const char *const names[] = {
        [OFFCPU_MEASURED] = "measured", [OFFCPU_SCALED] = "scaled", [OFFCPU_ESTIMATED] = "estimated"};
    return (size_t)method < sizeof(names) / sizeof(*names) ? names[method] : NULL;
}

const char *offcpu_reason_name(enum offcpu_reason reason)
{
    static const char *const names[OFFCPU_REASON_COUNT] = {
        [OFFCPU_LOST_RECORDS] = "lost_records",
        [OFFCPU_LOST_INSIDE] = "lost_inside",
        [OFFCPU_MISSING_ENTRY] = "missing_entry",
        [OFFCPU_MISSING_EXIT] = "missing_exit",
        [OFFCPU_UNSEEN_SWITCH] = "unseen_switch",
        [OFFCPU_OUT_OF_ORDER] = "out_of_order",
        [OFFCPU_BAD_PAYLOAD] = "bad_payload",
        [OFFCPU_LOCK_LOST_INSIDE] = "lock_lost_inside",
        [OFFCPU_LOCK_MISSING_BEGIN] = "lock_missing_begin",
        [OFFCPU_LOCK_MISSING_END] = "lock_missing_end",
    };
    return (unsigned)reason < OFFCPU_REASON_COUNT ? names[reason] : NULL;
}

bool offcpu_is_lock_type(const char *pattern)
{
    return is_lock_type(pattern);
}

const char *offcpu_severity_name(enum offcpu_severity severity)
{
    return severity == OFFCPU_WARNING ? "Warning" : "Note";
}
