#include "perfdata/features.h"

#include "perfdata/perffile.h"
#include "perfdata/tracingdata.h"

#include <string.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

#define PUT(out, type, ...) fwrite(&(type){__VA_ARGS__}, sizeof(type), 1, out)
#define STRING_ALIGNMENT 64

#define COMPRESSED_BY_ZSTD 1
#define CLOCK_DATA_VERSION 1
#define HOST (-1)

struct perf_event_attr file_event(const struct file_description *description, size_t index)
{
    /* One layout for all, since some readers know only the first event's. */
    struct perf_event_attr event = description->clock;
    event.sample_type |= PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_CPU | PERF_SAMPLE_CGROUP;
    event.exclude_callchain_user = description->keeps_dumps;
    if (!description->keeps_dumps) {
        event.sample_type &= ~(uint64_t)(PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER);
        event.sample_regs_user = event.sample_stack_user = 0;
    }
    /* Older readers refuse a longer one. */
    event.size = PERF_ATTR_SIZE_VER5;
    event.mmap = event.mmap2 = event.mmap_data = event.comm = event.comm_exec = event.task = event.cgroup = !index;
    if (index) {
        event.type = PERF_TYPE_TRACEPOINT;
        event.config = own_event_id((enum own_event)(index - 1));
        event.freq = false;
        event.sample_period = 1;
    }
    return event;
}

static uint32_t padded_size(const char *text)
{
    return (uint32_t)(strlen(text) + STRING_ALIGNMENT) / STRING_ALIGNMENT * STRING_ALIGNMENT;
}

static void put_padded(FILE *out, const char *text)
{
    fputs(text, out);
    for (size_t i = strlen(text); i < padded_size(text); i++)
        fputc(0, out);
}

static void put_string(FILE *out, const char *text)
{
    PUT(out, uint32_t, padded_size(text));
    put_padded(out, text);
}

static void put_build_ids(FILE *out, const struct file_description *description)
{
    ARRAY_FOR_EACH (const struct file_build_id, id, &description->build_ids) {
        struct {
            struct perf_event_header header;
            int32_t pid;
            unsigned char bytes[BUILD_ID_SIZE];
            uint8_t size[4];
        } record = {.pid = HOST, .size = {id->size}};
        bool is_kernel = strcmp(id->path, KERNEL_NAME) == 0;
        record.header.misc = BUILD_ID_HAS_SIZE | (is_kernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER);
        record.header.size = (uint16_t)(sizeof(record) + padded_size(id->path));
        memcpy(record.bytes, id->bytes, sizeof(record.bytes));
        fwrite(&record, sizeof(record), 1, out);
        put_padded(out, id->path);
    }
}

static void put_command_line(FILE *out, char *const *words)
{
    uint32_t count = 0;
    while (words[count])
        count++;
    PUT(out, uint32_t, count);
    for (; *words; words++)
        put_string(out, *words);
}

static void put_events(FILE *out, const struct file_description *description)
{
    PUT(out, uint32_t, 1 + (uint32_t)description->own_event_count);
    PUT(out, uint32_t, PERF_ATTR_SIZE_VER5);
    for (size_t i = 0; i <= description->own_event_count; i++) {
        const struct perf_event_attr event = file_event(description, i);
        char name[STRING_ALIGNMENT];
        struct own_description own;
        if (i)
            own_describe((enum own_event)(i - 1), &own);
        snprintf(name, sizeof(name), "%s%s", i ? OWN_SYSTEM ":" : "",
                 i                                  ? own.event.name
                 : event.type == PERF_TYPE_HARDWARE ? "cycles"
                                                    : "cpu-clock");
        fwrite(&event, event.size, 1, out);
        PUT(out, uint32_t, 1);
        put_string(out, name);
        PUT(out, uint64_t, i + 1);
    }
}

static void put_feature(FILE *out, enum perf_feature feature, const struct file_description *description,
                        const struct utsname *machine)
{
    switch (feature) {
    case FEATURE_TRACING_DATA:
        write_tracing_data(description->kernel_symbols, description->own_event_count, out);
        break;
    case FEATURE_BUILD_IDS:
        put_build_ids(out, description);
        break;
    case FEATURE_HOST_NAME:
        put_string(out, machine->nodename);
        break;
    case FEATURE_RELEASE:
        put_string(out, machine->release);
        break;
    case FEATURE_VERSION:
        put_string(out, "hotspot-softirq " VERSION);
        break;
    case FEATURE_ARCHITECTURE:
        put_string(out, machine->machine);
        break;
    case FEATURE_CPU_COUNTS:
        PUT(out, uint32_t, (uint32_t)sysconf(_SC_NPROCESSORS_CONF));
        PUT(out, uint32_t, (uint32_t)sysconf(_SC_NPROCESSORS_ONLN));
        break;
    case FEATURE_MEMORY:
        PUT(out, uint64_t, (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)getpagesize() / 1024);
        break;
    case FEATURE_COMMAND_LINE:
        put_command_line(out, description->command_line);
        break;
    case FEATURE_EVENTS:
        put_events(out, description);
        break;
    case FEATURE_SAMPLE_TIME:
        PUT(out, uint64_t[2], description->start, description->end);
        break;
    case FEATURE_COMPRESSED:
        /* The version, the method, the level, the ratio, and the room that a reader needs for one record */
        PUT(out, uint32_t[5], 0, COMPRESSED_BY_ZSTD, COMPRESSION_LEVEL, 0, DECOMPRESSION_ROOM);
        break;
    case FEATURE_CLOCK_DATA:
        PUT(out, uint32_t[2], CLOCK_DATA_VERSION, CLOCK_MONOTONIC);
        PUT(out, uint64_t[2], description->wall_time, description->start);
        break;
    case FEATURE_NAMES:
        fwrite(description->names->items, description->names->count, 1, out);
        break;
    default:
        break;
    }
}

struct feature_set write_features(const struct file_description *description, uint64_t offset, FILE *out)
{
    static const enum perf_feature features[] = {
        FEATURE_TRACING_DATA, FEATURE_BUILD_IDS,  FEATURE_HOST_NAME,  FEATURE_RELEASE,      FEATURE_VERSION,
        FEATURE_ARCHITECTURE, FEATURE_CPU_COUNTS, FEATURE_MEMORY,     FEATURE_COMMAND_LINE, FEATURE_EVENTS,
        FEATURE_SAMPLE_TIME,  FEATURE_COMPRESSED, FEATURE_CLOCK_DATA, FEATURE_NAMES,
    };
    struct perf_section table[sizeof(features) / sizeof(*features)] = {0};
    struct utsname machine = {0};
    uname(&machine);
    struct feature_set bits = {0};
    long table_at = ftell(out);
    fwrite(table, sizeof(table), 1, out);
    for (size_t i = 0; i < sizeof(features) / sizeof(*features); i++) {
        long start = ftell(out);
        put_feature(out, features[i], description, &machine);
        table[i] = (struct perf_section){offset + (uint64_t)(start - table_at), (uint64_t)(ftell(out) - start)};
        add_feature(&bits, features[i]);
    }
    rewrite_at(out, table_at, table, sizeof(table));
    return bits;
}
