#include "decode/ftraceevents.h"

#include "decode/taskstate.h"
#include "model/locks.h"

#include <string.h>

/* With options/fields the kernel prints "0x1f (31)". A number must end there, or a new spelling would be misread. */
static bool take_value(struct text *text, uint64_t max, uint64_t *number)
{
    bool is_hexadecimal = text_skip(text, "0x");
    if (!text_take_number(text, is_hexadecimal ? 16 : 10, max, number))
        return false;
    if (is_hexadecimal && text_skip(text, " (") && !text_skip_past(text, ")"))
        return false;
    return !text_length(*text) || text_length(text_take_word(&(struct text){text->at, text->end})) == 0;
}

static bool take_field(struct text *text, const char *key, uint64_t *number)
{
    return text_skip(text, key) && take_value(text, INT32_MAX, number);
}

/* A return value as the raw forms print it. Only whether it is 0 matters. */
static bool take_result(struct text text, uint32_t *is_set)
{
    uint64_t value = 0;
    text_skip(&text, "-");
    bool is_valid = take_value(&text, UINT64_MAX, &value);
    *is_set = value != 0;
    return is_valid;
}

static bool parse_softirq(struct text text, struct ftrace_fields *fields)
{
    return take_field(&text, "vec=", &fields->payload.subject);
}

static bool parse_vector(struct text text, struct ftrace_fields *fields)
{
    return take_field(&text, "vector=", &fields->payload.subject);
}

static bool parse_handler_entry(struct text text, struct ftrace_fields *fields)
{
    struct ftrace_payload *payload = &fields->payload;
    if (!take_field(&text, "irq=", &payload->subject) || !text_skip(&text, " name="))
        return false;
    memcpy(payload->name, text.at,
           text_length(text) < sizeof(payload->name) ? text_length(text) : sizeof(payload->name) - 1);
    payload->name_location = offsetof(struct ftrace_payload, name);
    return true;
}

static bool parse_handler_exit(struct text text, struct ftrace_fields *fields)
{
    if (!take_field(&text, "irq=", &fields->payload.subject) || !text_skip(&text, " ret="))
        return false;
    fields->payload.detail = text_equals(text, "handled");
    return fields->payload.detail || text_equals(text, "unhandled") || take_result(text, &fields->payload.detail);
}

/* The payload has a pointer to the reason, which only has to be the same at both ends. */
static bool parse_ipi(struct text text, struct ftrace_fields *fields)
{
    for (; text.at < text.end; text.at++)
        fields->payload.subject = fields->payload.subject * 31 + (unsigned char)*text.at;
    return true;
}

/* A kernel that cannot hash pointers yet prints "(____ptrval____)". Such locks all get the address 0. */
static bool parse_lock(struct text text, struct ftrace_fields *fields)
{
    text_skip(&text, "lock_addr=");
    text_skip(&text, "0x");
    return text_skip(&text, "(") || text_take_number(&text, 16, UINT64_MAX, &fields->payload.subject);
}

static bool parse_lock_begin(struct text text, struct ftrace_fields *fields)
{
    static const struct {
        const char *name;
        uint32_t bit;
    } flags[] = {
        {"SPIN", LOCK_SPIN}, {"READ", LOCK_READ},     {"WRITE", LOCK_WRITE},
        {"RT", LOCK_RT},     {"PERCPU", LOCK_PERCPU}, {"MUTEX", LOCK_MUTEX},
    };
    uint64_t number;
    if (!parse_lock(text, fields))
        return false;
    if (text_skip_past(&text, " flags=") && take_value(&text, UINT32_MAX, &number)) {
        fields->payload.detail = (uint32_t)number;
        return true;
    }
    if (!text_skip_past(&text, "(flags=") || !text_find(text, ")"))
        return false;
    for (size_t i = 0; i < sizeof(flags) / sizeof(*flags); i++)
        fields->payload.detail |= text_find(text, flags[i].name) ? flags[i].bit : 0;
    return true;
}

static bool parse_lock_end(struct text text, struct ftrace_fields *fields)
{
    if (!parse_lock(text, fields))
        return false;
    if (text_skip_past(&text, " ret="))
        return take_result(text, &fields->payload.detail);
    if (!text_skip_past(&text, "(ret="))
        return false;
    fields->payload.detail = text_skip(&text, "-");
    return true;
}

/* "NAME<key>TID...". A name can hold the key, so the last one counts. */
static bool parse_thread(struct text text, const char *key, struct text *name, uint64_t *tid)
{
    const char *found = text_find_last(text, key);
    *name = (struct text){text.at, found ? found : text.at};
    return found && take_field(&(struct text){found, text.end}, key, tid);
}

/* The kernel's letters, or in the raw forms its bits for EXIT_DEAD and EXIT_ZOMBIE. */
static bool shows_exit(struct text previous)
{
    uint64_t state;
    if (text_skip_past(&previous, " prev_state=") && take_value(&previous, UINT64_MAX, &state))
        return state & (0x10 | 0x20);
    return text_length(previous) && (previous.end[-1] == 'X' || previous.end[-1] == 'Z');
}

/* The state is the last word, such as "prev_state=R+" or "D". */
static uint32_t parse_state(struct text previous)
{
    uint64_t state;
    const char *key = text_find_last(previous, " prev_state=");
    const char *space = text_find_last(previous, " ");
    struct text word = {key ? key + strlen(" prev_state=") : space ? space + 1 : previous.end, previous.end};
    if (!text_length(word))
        return UNKNOWN_TASK_STATE;
    if (*word.at >= '0' && *word.at <= '9')
        return take_value(&word, UINT32_MAX, &state) ? (uint32_t)state : UNKNOWN_TASK_STATE;
    if (*word.at == 'D')
        return text_find(word, "N") ? TASK_ASLEEP : TASK_UNINTERRUPTIBLE;
    return *word.at == 'R' ? TASK_RUNNABLE : TASK_ASLEEP;
}

/* trace-cmd prints "NAME:TID [PRIORITY] STATE ==> NAME:TID [PRIORITY]". The raw forms have keys, but no arrow. */
static bool parse_switch(struct text text, struct ftrace_fields *fields)
{
    bool has_keys = text_skip(&text, "prev_comm=");
    const char *separator = has_keys ? " ==> next_comm=" : " ==> ";
    if (has_keys && !text_find(text, separator))
        separator = " next_comm=";
    struct text previous = {text.at, text_find(text, separator)};
    if (!text_skip_past(&text, separator))
        return false;

    uint64_t tid;
    fields->ends_thread = shows_exit(previous);
    fields->payload.detail = parse_state(previous);
    return parse_thread(previous, has_keys ? " prev_pid=" : ":", &fields->own_name, &tid) &&
           parse_thread(text, has_keys ? " next_pid=" : ":", &fields->subject_name, &fields->payload.subject);
}

/* trace-cmd prints "NAME:TID [PRIORITY] CPU:NUMBER". */
static bool parse_wakeup(struct text text, struct ftrace_fields *fields)
{
    bool has_keys = text_skip(&text, "comm=");
    if (!has_keys && !(text.end = text_find_last(text, " [")))
        return false;
    struct text name;
    return parse_thread(text, has_keys ? " pid=" : ":", &name, &fields->payload.subject);
}

static bool parse_fork(struct text text, struct ftrace_fields *fields)
{
    fields->starts_subject = text_skip_past(&text, " child_comm=") &&
                             parse_thread(text, " child_pid=", &fields->subject_name, &fields->payload.subject);
    return fields->starts_subject;
}

/* clang-format off */
#define X86_VECTOR(name) {"irq_vectors", name "_entry", parse_vector}, {"irq_vectors", name "_exit", parse_vector}
/* clang-format on */

static const struct {
    const char *system;
    const char *name;
    bool (*parse)(struct text text, struct ftrace_fields *fields);
} events[] = {
    {"irq", "softirq_entry", parse_softirq},
    {"irq", "softirq_exit", parse_softirq},
    {"irq", "softirq_raise", parse_softirq},
    {"sched", "sched_switch", parse_switch},
    {"sched", "sched_process_fork", parse_fork},
    {"sched", "sched_waking", parse_wakeup},
    {"sched", "sched_wakeup", parse_wakeup},
    {"irq", "irq_handler_entry", parse_handler_entry},
    {"irq", "irq_handler_exit", parse_handler_exit},
    {"lock", "contention_begin", parse_lock_begin},
    {"lock", "contention_end", parse_lock_end},
    {"lock", "contended_release", parse_lock},
    {"ipi", "ipi_entry", parse_ipi},
    {"ipi", "ipi_exit", parse_ipi},
    X86_VECTOR("local_timer"),
    X86_VECTOR("reschedule"),
    X86_VECTOR("call_function"),
    X86_VECTOR("call_function_single"),
    X86_VECTOR("irq_work"),
    X86_VECTOR("x86_platform_ipi"),
    X86_VECTOR("spurious_apic"),
    X86_VECTOR("error_apic"),
    X86_VECTOR("threshold_apic"),
    X86_VECTOR("deferred_error_apic"),
    X86_VECTOR("thermal_apic"),
};
_Static_assert(sizeof(events) / sizeof(*events) == FTRACE_EVENT_COUNT, "FTRACE_EVENT_COUNT is out of date");

size_t ftrace_event_named(struct text name)
{
    size_t event = 0;
    while (event < FTRACE_EVENT_COUNT && !text_equals(name, events[event].name))
        event++;
    return event;
}

bool ftrace_event_occurs_in(struct text text)
{
    for (size_t event = 0; event < FTRACE_EVENT_COUNT; event++) {
        struct text rest = text;
        if (text_skip_past(&rest, events[event].name) && text_skip(&rest, ":"))
            return true;
    }
    return false;
}

/* clang-format off */
#define FIELD(name, member) {name, offsetof(struct ftrace_payload, member), sizeof((struct ftrace_payload){0}.member)}
/* clang-format on */

struct offcpu_event ftrace_event_describe(size_t event, bool has_flags)
{
    static const struct offcpu_field fields[] = {
        FIELD("vec", subject),    FIELD("irq", subject),        FIELD("vector", subject),
        FIELD("reason", subject), FIELD("next_pid", subject),   FIELD("lock_addr", subject),
        FIELD("pid", subject),    FIELD("prev_state", detail),  FIELD("ret", detail),
        FIELD("flags", detail),   FIELD("name", name_location), FIELD("common_flags", common_flags),
    };
    return (struct offcpu_event){
        .system = events[event].system,
        .name = events[event].name,
        .fields = fields,
        .field_count = sizeof(fields) / sizeof(*fields) - !has_flags,
        .period = 1,
    };
}

bool ftrace_event_parse(size_t event, const struct line *line, struct ftrace_fields *fields)
{
    *fields = (struct ftrace_fields){.payload.common_flags = line->flags};
    return events[event].parse(line->fields, fields);
}
