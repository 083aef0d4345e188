#include "output/cells.h"

#include <inttypes.h>
#include <stdarg.h>
#include <string.h>
#include <time.h>

struct cell cell_of(const char *format, ...)
{
    struct cell cell;
    va_list arguments;
    va_start(arguments, format);
    format_whole(cell.text, sizeof(cell.text), format, arguments);
    va_end(arguments);
    return cell;
}

struct label_text label_text_of(const char *format, ...)
{
    struct label_text label;
    va_list arguments;
    va_start(arguments, format);
    format_whole(label.text, sizeof(label.text), format, arguments);
    va_end(arguments);
    return label;
}

struct label_text shortened(const char *text, int width)
{
    return width_of(text) > width ? label_text_of("%.*s...", cut_at(text, width - (int)strlen("...")), text)
                                  : label_text_of("%s", text);
}

struct cell count_cell(uint64_t count)
{
    return cell_of("%" PRIu64, count);
}

static const char *scale(double *value, double limit)
{
    static const char *const units[] = {"ns", "us", "ms", "s "};
    size_t unit = 0;
    for (; *value >= limit && unit + 1 < sizeof(units) / sizeof(*units); unit++)
        *value /= 1000;
    return units[unit];
}

struct cell duration_cell(double ns)
{
    const char *unit = scale(&ns, 999.995);
    return cell_of("%.*f %s", *unit == 'n' ? 0 : 2, ns, unit);
}

struct cell rough_duration_cell(double ns)
{
    const char *unit = scale(&ns, 999.5);
    return cell_of("%.*f %s", *unit == 'n' ? 0 : (ns < 9.995) + (ns < 99.95), ns, unit);
}

struct cell time_cell(uint64_t ns)
{
    return cell_of("%" PRIu64 ".%06" PRIu64, ns / 1000000000, ns % 1000000000 / 1000);
}

struct cell wall_time_cell(uint64_t ns)
{
    struct tm parts = {0};
    struct cell seconds = {""};
    gmtime_r(&(time_t){(time_t)(ns / 1000000000)}, &parts);
    strftime(seconds.text, sizeof(seconds.text), "%FT%T", &parts);
    return cell_of("%s.%06" PRIu64 "Z", seconds.text, ns % 1000000000 / 1000);
}

struct cell total_cell(const struct offcpu_figures *figures)
{
    if (is_only_upper_bound(figures))
        return cell_of("< %s", rough_duration_cell((double)figures->total_ns + (double)figures->error_ns).text);
    return figures->method == OFFCPU_DECLINED ? cell_of("?") : duration_cell((double)figures->total_ns);
}

struct cell method_cell(enum offcpu_method method, uint64_t error_ns, uint64_t total_ns)
{
    if (method == OFFCPU_DECLINED || method == OFFCPU_MEASURED)
        return cell_of("%s", method == OFFCPU_MEASURED ? offcpu_method_name(method) : "time unknown");
    if (error_ns >= total_ns)
        return cell_of("%s", offcpu_method_name(method));
    double percent = 100 * (double)error_ns / (double)total_ns;
    return cell_of("%s +-%.*f%%", offcpu_method_name(method), percent < 1, percent);
}

struct label_text thread_label(const struct offcpu_thread *thread)
{
    return label_text_of("%s (%" PRId32 ")", thread->name ? thread->name : "?", thread->tid);
}

struct label_text pool_label(const struct pool *pool)
{
    const struct offcpu_thread *thread = &pool->sum.uses.thread;
    if (pool->thread_count == 1)
        return thread_label(thread);
    return label_text_of("%s (%zu threads)", thread->name ? thread->name : "?", pool->thread_count);
}

struct label_text key_label(enum offcpu_grouping grouping, const struct offcpu_line *line)
{
    if (!line->has_key)
        return label_text_of("%s", grouping == OFFCPU_BY_NAME ? "" : "(unknown)");
    switch (grouping) {
    case OFFCPU_BY_THREAD:
        return thread_label(&line->thread);
    case OFFCPU_BY_CPU:
        return label_text_of("CPU %" PRIu64, line->number);
    case OFFCPU_BY_ADDRESS:
        return label_text_of("%016" PRIx64 "%s%s", line->number, line->text ? " " : "", line->text ? line->text : "");
    default:
        return label_text_of("%s", line->text);
    }
}

struct label_text line_label(enum offcpu_grouping grouping, const struct offcpu_line *line)
{
    const struct label_text key = key_label(grouping, line);
    if (!*key.text)
        return label_text_of("%s", line->name);
    return grouping == OFFCPU_BY_HANDLER ? label_text_of("%s  %s", line->name, key.text)
                                         : label_text_of("%s  %s", key.text, line->name);
}

struct cell clock_cell(uint64_t wall_time_ns, int digits)
{
    return cell_of("%.*s", (int)strlen("hh:mm:ss") + (digits ? 1 + digits : 0),
                   wall_time_cell(wall_time_ns).text + strlen("YYYY-MM-DDT"));
}

struct cell moment_cell(const struct summary *summary, uint64_t time)
{
    uint64_t offset = summary->coverage.wall_clock_offset;
    return offset ? clock_cell(time + offset, 3) : time_cell(time);
}
