#include "decode/ftraceline.h"

#include "decode/payload.h"

#define TASK_COLUMN_WIDTH 16
#define NS_PER_SECOND 1000000000U
#define MAX_SECONDS (INT64_MAX / NS_PER_SECOND - 1)

static const char *start_of_digits(struct text text)
{
    while (text.end > text.at && text.end[-1] >= '0' && text.end[-1] <= '9')
        text.end--;
    return text.end;
}

/* From the right, because a name can hold dashes, blanks and parentheses. */
static bool parse_task(struct text text, struct line *line)
{
    uint64_t tgid = 0;
    text = text_trimmed(text);
    if (text_length(text) && text.end[-1] == ')') {
        const char *parenthesis = text_find_last(text, "(");
        if (!parenthesis)
            return false;
        struct text column = text_trimmed((struct text){parenthesis + 1, text.end});
        text_take_number(&column, 10, INT32_MAX, &tgid); /* dashes if it is unknown */
        text = text_trimmed((struct text){text.at, parenthesis});
    }

    uint64_t tid;
    const char *digits = start_of_digits(text);
    if (digits == text.at || digits[-1] != '-' ||
        !text_take_number(&(struct text){digits, text.end}, 10, INT32_MAX, &tid))
        return false;

    line->place.tid = (int32_t)tid;
    line->place.pid = (int32_t)(tgid ? tgid : tid);
    line->task = (struct text){text.at, digits - 1};
    /* trace-cmd puts "INSTANCE: " before the column. */
    if (text_length(line->task) > TASK_COLUMN_WIDTH && text_skip_past(&line->task, ": "))
        text_skip_blanks(&line->task);
    if (text_equals(line->task, "<...>"))
        line->task.end = line->task.at;
    return true;
}

/* The column has 4 to 7 characters, and no other position uses these letters. */
static uint8_t parse_flags(struct text column)
{
    for (; column.at < column.end; column.at++) {
        switch (*column.at) {
        case 's':
            return TRACE_FLAG_SOFTIRQ;
        case 'h':
            return TRACE_FLAG_HARDIRQ;
        case 'H':
            return TRACE_FLAG_HARDIRQ | TRACE_FLAG_SOFTIRQ;
        case 'z':
        case 'Z':
            return TRACE_FLAG_NMI;
        default:
            break;
        }
    }
    return 0;
}

static enum line_type parse_time(struct text word, uint64_t *time)
{
    uint64_t seconds;
    if (!text_take_number(&word, 10, UINT64_MAX, &seconds))
        return LINE_OTHER;
    if (text_equals(word, ":"))
        return LINE_EVENT_IN_TICKS;
    if (seconds > MAX_SECONDS || !text_skip(&word, "."))
        return LINE_OTHER;

    *time = seconds * NS_PER_SECOND + text_take_fraction(&word, NS_PER_SECOND);
    return text_equals(word, ":") ? LINE_EVENT : LINE_OTHER;
}

static enum line_type parse_from_cpu(struct text text, struct line *line)
{
    uint64_t cpu;
    if (!text_take_number(&text, 10, INT32_MAX, &cpu) || !text_skip(&text, "]"))
        return LINE_OTHER;
    line->place.cpu = (uint32_t)cpu;

    text_skip_blanks(&text);
    struct text word = text_take_word(&text);
    line->has_flags = text_length(word) && word.end[-1] != ':';
    if (line->has_flags) {
        line->flags = parse_flags(word);
        text_skip_blanks(&text);
        word = text_take_word(&text);
    }
    enum line_type type = parse_time(word, &line->place.time);

    text_skip_blanks(&text);
    /* trace-cmd report --ts-diff adds "(+30)". */
    if (text_skip(&text, "(+") && text_skip_past(&text, ")"))
        text_skip_blanks(&text);
    line->event = text_take_word(&text);
    if (text_length(line->event) && line->event.end[-1] == ':')
        line->event.end--;
    else
        line->event.end = line->event.at; /* a function or a system call */
    line->fields = text_trimmed(text);
    return type;
}

static struct line loss(uint64_t cpu, uint64_t count)
{
    return (struct line){.type = LINE_LOST, .place.cpu = (uint32_t)cpu, .lost = count};
}

static struct line parse_comment(struct text text)
{
    uint64_t kept;
    uint64_t written;
    uint64_t cpu;
    if (text_skip(&text, "# tracer:"))
        return (struct line){.type = LINE_HEADER};
    /* A full ring overwrites its start, so the CPUs begin at different times. */
    if (text_skip(&text, "# entries-in-buffer/entries-written: ") && text_take_number(&text, 10, INT64_MAX, &kept) &&
        text_skip(&text, "/") && text_take_number(&text, 10, INT64_MAX, &written) && written > kept) {
        struct line line = loss(OFFCPU_UNKNOWN_CPU, written - kept);
        if (text_skip_past(&text, "#P:") && text_take_number(&text, 10, INT32_MAX, &cpu))
            line.overwritten_cpus = (uint32_t)cpu;
        return line;
    }
    if (text_skip(&text, "##### CPU ") && text_take_number(&text, 10, INT32_MAX, &cpu))
        return loss(cpu, 0);
    return (struct line){.type = LINE_COMMENT};
}

/* "CPU:2 [LOST 17 EVENTS]" from the kernel, "CPU:2 [17 EVENTS DROPPED]" from trace-cmd. The count may be missing. */
static struct line parse_notice(struct text text)
{
    uint64_t cpu;
    uint64_t count = 1;
    if (text_skip(&text, "cpus="))
        return (struct line){.type = LINE_HEADER};
    if (text_skip(&text, "CPU ") && text_find(text, " is empty"))
        return (struct line){.type = LINE_COMMENT};
    if (!text_skip_past(&text, "CPU:") || !text_take_number(&text, 10, INT32_MAX, &cpu) || !text_skip(&text, " [") ||
        !text_find(text, "EVENTS"))
        return (struct line){.type = LINE_OTHER};
    text_skip(&text, "LOST ");
    text_take_number(&text, 10, INT64_MAX, &count);
    return loss(cpu, count);
}

struct line line_parse(struct text text)
{
    text_skip(&text, "\xef\xbb\xbf");
    text = text_trimmed(text);
    if (!text_length(text))
        return (struct line){.type = LINE_COMMENT};

    /* A name can hold a bracket too, or begin with '#'. */
    for (struct text rest = text; text_skip_past(&rest, "[");) {
        struct line line = {0};
        line.type = parse_from_cpu(rest, &line);
        if (line.type != LINE_OTHER && parse_task((struct text){text.at, rest.at - 1}, &line))
            return line;
    }
    return *text.at == '#' ? parse_comment(text) : parse_notice(text);
}
