#include "symbols/names.h"

#include "symbols/processes.h"

#include <inttypes.h>
#include <stdarg.h>
#include <zlib.h>
#include <zstd.h>

#define COMPRESSION_LEVEL 3

enum naming {
    IS_NEW,
    AWAITS_NAME,
    HAS_NAME,
    HAS_HAD_SEVERAL,
};

struct generated_address {
    uint64_t address;
    enum naming naming;
    uint32_t name_hash;
    uint64_t map_size;   /* when it was last looked up */
    uint32_t idle_parts; /* since its latest sample */
};

struct generating_process {
    uint64_t pid;
    bool has_ended;
    struct table addresses;
};

void names_deinit(struct names *names)
{
    TABLE_FOR_EACH (struct generating_process, process, &names->generated)
        table_deinit(&process->addresses);
    table_deinit(&names->generated);
    table_deinit(&names->merged);
    array_deinit(&names->stored);
    array_deinit(&names->text);
}

__attribute__((format(printf, 2, 3))) static void add_line(struct names *names, const char *format, ...)
{
    char line[MAX_NAME_SIZE + 128];
    va_list arguments;
    va_start(arguments, format);
    size_t length = (size_t)vsnprintf(line, sizeof(line), format, arguments);
    va_end(arguments);
    bool is_first = !names->stored.count && !names->text.count;
    char *room = array_extend(&names->text, length + (is_first ? strlen(NAMES_FIRST_LINE) : 0), 1);
    names->out_of_memory |= !room;
    if (room)
        memcpy(mempcpy(room, NAMES_FIRST_LINE, is_first ? strlen(NAMES_FIRST_LINE) : 0), line, length);
}

static bool is_named(const struct names *names, uint32_t named_in)
{
    return named_in == names->taken_parts + 1;
}

static void add_binary(struct names *names, struct binary *binary)
{
    if (!binary->named_in && !*binary->id.text) {
        binary->checksum = checksum_of_file(binary->descriptor);
        /* No file has the size 0, and so none passes for a binary that has changed. */
        binary->checked_size = binary_is_unchanged(binary) ? (uint64_t)binary->status.st_size : 0;
    }
    binary->named_in = names->taken_parts + 1;
    if (*binary->id.text)
        add_line(names, "B %" PRIx64 " %s\n", binary->number, binary->id.text);
    else
        add_line(names, "C %" PRIx64 " %" PRIx64 " %" PRIx32 "\n", binary->number, binary->checked_size,
                 binary->checksum);
}

static void add_site(struct names *names, struct binary *binary, struct code_site *site)
{
    site->named_in = names->taken_parts + 1;
    if (!is_named(names, binary->named_in))
        add_binary(names, binary);
    struct function *function = site->function;
    uint64_t offset;
    if (!function || is_named(names, function->named_in) || !binary_offset_of(binary, function->address, &offset))
        return;
    function->named_in = site->named_in;
    add_line(names, "F %" PRIx64 " %" PRIx64 " %" PRIx64 " %s\n", binary->number, offset, function->size,
             function->name);
}

/* A JIT reuses addresses, and the file has one name for each. */
static void name_generated(struct names *names, uint64_t pid, const struct jit_map *map,
                           struct generated_address *known)
{
    char name[MAX_NAME_SIZE];
    if (known->naming == HAS_HAD_SEVERAL || (known->naming != IS_NEW && known->map_size == map->read_size))
        return;
    known->map_size = map->read_size;
    bool is_found = jit_map_find(map, known->address, name);
    uint32_t hash = (uint32_t)crc32_z(0, (const Bytef *)name, strlen(name));
    if (known->naming == HAS_NAME && is_found && hash == known->name_hash)
        return;
    if (known->naming != HAS_NAME && !is_found) {
        known->naming = AWAITS_NAME;
        return;
    }
    known->naming = known->naming == HAS_NAME ? HAS_HAD_SEVERAL : HAS_NAME;
    known->name_hash = hash;
    add_line(names, "G %" PRIx64 " %" PRIx64 " %s\n", pid, known->address, known->naming == HAS_NAME ? name : "");
}

void names_add_stack(struct names *names, struct processes *processes, int32_t pid)
{
    const struct jit_map *map = NULL;
    for (size_t i = 0; i < processes->unwound.count; i++) {
        const struct code_place *place = &processes->unwound.places[i];
        if (place->site && !is_named(names, place->site->named_in))
            add_site(names, place->binary, place->site);
        /* Else a reader would take any file at its path for one that was out of our reach. */
        if (place->binary && !is_named(names, place->binary->named_in) && !*place->binary->id.text)
            add_binary(names, place->binary);
        if (place->binary || !place->is_mapped)
            continue;
        map = map ? map : processes_jit_map(processes, pid);
        struct generating_process *process =
            TABLE_OBTAIN(&names->generated, struct generating_process, &(uint64_t){(uint32_t)pid});
        struct generated_address *known =
            process ? TABLE_OBTAIN(&process->addresses, struct generated_address, &place->address) : NULL;
        names->out_of_memory |= !map || !known;
        if (map && known) {
            process->has_ended = false;
            known->idle_parts = 0;
            name_generated(names, process->pid, map, known);
        }
    }
}

static void name_awaited(struct names *names, struct processes *processes, struct generating_process *process)
{
    struct jit_map *map = process->has_ended ? NULL : processes_jit_map(processes, (int32_t)process->pid);
    if (!map)
        return;
    jit_map_refresh(map);
    TABLE_FOR_EACH (struct generated_address, known, &process->addresses) {
        if (known->naming == AWAITS_NAME)
            name_generated(names, process->pid, map, known);
    }
}

void names_end_process(struct names *names, struct processes *processes, int32_t pid)
{
    struct generating_process *process = table_find(&names->generated, &(uint64_t){(uint32_t)pid});
    if (!process)
        return;
    name_awaited(names, processes, process);
    process->has_ended = true;
    /* The names of another process with this id must not pass for those of this one. */
    TABLE_FOR_EACH (struct generated_address, known, &process->addresses) {
        known->map_size = UINT64_MAX;
        known->naming = known->naming == AWAITS_NAME ? HAS_HAD_SEVERAL : known->naming;
    }
}

void names_add_kernel_symbols(struct names *names, const struct array *text)
{
    const char *end = (const char *)text->items + text->count;
    for (const char *line = text->items, *next; line != end && (next = memchr(line, '\n', (size_t)(end - line)));
         line = next + 1)
        add_line(names, "K %.*s\n", (int)(next - line), line);
}

void names_find_awaited(struct names *names, struct processes *processes)
{
    TABLE_FOR_EACH (struct generating_process, process, &names->generated)
        name_awaited(names, processes, process);
}

struct array names_take_part(struct names *names, uint32_t kept_parts)
{
    TABLE_FOR_EACH_REMOVABLE (struct generating_process, process, &names->generated) {
        TABLE_FOR_EACH_REMOVABLE (struct generated_address, known, &process->addresses) {
            if (known->naming != AWAITS_NAME || known->idle_parts++ > kept_parts)
                table_remove(&process->addresses, &(uint64_t){known->address});
        }
        if (process->addresses.count)
            continue;
        table_deinit(&process->addresses);
        table_remove(&names->generated, &(uint64_t){process->pid});
    }
    const struct array part = names->text;
    names->text = (struct array){0};
    names->taken_parts++;
    return part;
}

struct merged_line {
    struct line_key {
        uint64_t letter;
        uint64_t numbers[2];
    } key;
    uint32_t hash;
    enum naming naming;
};

static void merge_line(struct names *names, struct text line)
{
    struct line_key key = {(unsigned char)*line.at, {0}};
    struct text rest = {line.at + 1, line.end};
    for (size_t i = 0; i < (key.letter == 'F' || key.letter == 'G' ? 2U : 1U) && text_skip(&rest, " "); i++)
        text_take_number(&rest, 16, UINT64_MAX, &key.numbers[i]);
    struct merged_line *known = TABLE_OBTAIN(&names->merged, struct merged_line, &key);
    names->out_of_memory |= !known;
    uint32_t hash = (uint32_t)crc32_z(0, (const Bytef *)rest.at, text_length(rest));
    if (known && known->naming == IS_NEW) {
        *known = (struct merged_line){key, hash, HAS_NAME};
        add_line(names, "%.*s\n", (int)text_length(line), line.at);
    } else if (known && known->naming == HAS_NAME && key.letter == 'G' && hash != known->hash) {
        known->naming = HAS_HAD_SEVERAL;
        add_line(names, "G %" PRIx64 " %" PRIx64 " \n", key.numbers[0], key.numbers[1]);
    }
}

void names_merge(struct names *names, struct text part)
{
    text_skip(&part, NAMES_FIRST_LINE);
    for (const char *end; text_length(part) && (end = memchr(part.at, '\n', text_length(part))); part.at = end + 1)
        merge_line(names, (struct text){part.at, end});
}

bool names_flush(struct names *names)
{
    if (!names->stored.count)
        add_line(names, "%s", "");
    if (!names->text.count)
        return !names->out_of_memory;

    size_t room = ZSTD_compressBound(names->text.count);
    void *frame = array_extend(&names->stored, room, 1);
    ZSTD_CCtx *compressor = ZSTD_createCCtx();
    size_t size = 0;
    if (frame && compressor) {
        ZSTD_CCtx_setParameter(compressor, ZSTD_c_compressionLevel, COMPRESSION_LEVEL);
        ZSTD_CCtx_setParameter(compressor, ZSTD_c_checksumFlag, 1);
        size = ZSTD_compress2(compressor, frame, room, names->text.items, names->text.count);
    }
    ZSTD_freeCCtx(compressor);
    names->out_of_memory |= !size || ZSTD_isError(size);
    names->stored.count -= !frame ? 0 : names->out_of_memory ? room : room - size;
    names->text.count = 0;
    return !names->out_of_memory;
}
