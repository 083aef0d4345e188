#include "perfdata/tracingdata.h"

#include "decode/ownformat.h"

#include <endian.h>
#include <string.h>
#include <unistd.h>

/* Readers insist on the layout of ftrace's pages, although perf.data has none. */
static const char page_format[] = "\tfield: u64 timestamp;\toffset:0;\tsize:8;\tsigned:0;\n"
                                  "\tfield: local_t commit;\toffset:8;\tsize:8;\tsigned:1;\n"
                                  "\tfield: int overwrite;\toffset:8;\tsize:1;\tsigned:1;\n"
                                  "\tfield: char data;\toffset:16;\tsize:4080;\tsigned:1;\n";

void rewrite_at(FILE *out, long position, const void *bytes, size_t size)
{
    long end = ftell(out);
    fseek(out, position, SEEK_SET);
    fwrite(bytes, size, 1, out);
    fseek(out, end, SEEK_SET);
}

static void put_32(FILE *out, uint32_t number)
{
    fwrite(&number, sizeof(number), 1, out);
}

static void put_64(FILE *out, uint64_t number)
{
    fwrite(&number, sizeof(number), 1, out);
}

static void put_name(FILE *out, const char *name)
{
    fwrite(name, strlen(name) + 1, 1, out);
}

static bool is_named(const struct offcpu_field *field, const char *name)
{
    return strcmp(field->name, name) == 0;
}

static bool is_bytes(const struct offcpu_field *field)
{
    return is_named(field, "histogram") || is_named(field, "culprits") || is_named(field, "slow");
}

static const char *type_of(const struct offcpu_field *field)
{
    if (is_named(field, "name"))
        return "__data_loc char[]";
    if (is_named(field, "owner_stack"))
        return "__data_loc u64[]";
    if (is_bytes(field))
        return "__data_loc u8[]";
    return field->size == 1 ? "unsigned char" : field->size == 2 ? "unsigned short" : field->size == 4 ? "int" : "u64";
}

static void print_format(FILE *out, enum own_event event)
{
    struct own_description own;
    own_describe(event, &own);
    const struct offcpu_field *first = own.fields + OWN_COMMON_FIELDS;
    const struct offcpu_field *end = own.fields + own.event.field_count;
    fprintf(out, "name: %s\nID: %d\nformat:\n", own.event.name, own_event_id(event));
    for (const struct offcpu_field *field = own.fields; field < end; field++)
        fprintf(out, "%s\tfield:%s %s;\toffset:%u;\tsize:%u;\tsigned:%d;\n", field == first ? "\n" : "", type_of(field),
                field->name, field->offset, field->size, is_named(field, "common_pid"));

    while (is_bytes(end - 1) || is_named(end - 1, "owner_stack"))
        end--;
    fputs("\nprint fmt: \"", out);
    for (const struct offcpu_field *field = first; field < end; field++)
        fprintf(out, "%s%s=%s", field == first ? "" : " ", field->name, is_named(field, "name") ? "%s" : "%llu");
    fputc('"', out);
    for (const struct offcpu_field *field = first; field < end; field++)
        fprintf(out, is_named(field, "name") ? ", __get_str(%s)" : ", REC->%s", field->name);
    fputc('\n', out);
}

void write_tracing_data(const struct array *kernel_symbols, size_t event_count, FILE *out)
{
    fputs("\027\010Dtracing", out);
    put_name(out, "0.6");
    fputc(BYTE_ORDER == BIG_ENDIAN, out);
    fputc(sizeof(long), out);
    put_32(out, (uint32_t)getpagesize());
    put_name(out, "header_page");
    put_64(out, strlen(page_format));
    fputs(page_format, out);
    put_name(out, "header_event");
    put_64(out, 0);
    put_32(out, 0); /* ftrace's own events */

    put_32(out, 1);
    put_name(out, OWN_SYSTEM);
    put_32(out, (uint32_t)event_count);
    for (enum own_event event = 0; event < event_count; event++) {
        long at = ftell(out);
        put_64(out, 0);
        print_format(out, event);
        rewrite_at(out, at, &(uint64_t){(uint64_t)(ftell(out) - at) - sizeof(uint64_t)}, sizeof(uint64_t));
    }

    put_32(out, (uint32_t)kernel_symbols->count);
    if (kernel_symbols->count)
        fwrite(kernel_symbols->items, kernel_symbols->count, 1, out);
    put_32(out, 0); /* printk's formats */
    put_64(out, 0); /* the names of threads */
}
