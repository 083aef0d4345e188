#include "symbols/recordednames.h"

#include "base/cursor.h"
#include "perfdata/storednames.h"
#include "symbols/names.h"
#include "symbols/processes.h"
#include "symbols/sorted.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>
#include <zstd.h>

#define MAX_TEXT_SIZE (1 << 30)
#define MAX_NESTING 8

struct recorded_binary {
    struct identity {
        uint64_t number; /* 0 if it has a build ID */
        unsigned char id[3 * WORD_SIZE];
    } key;
    uint64_t size;
    uint64_t checksum;
    struct array functions; /* by offset */
};

struct numbered_binary {
    uint64_t number;
    struct recorded_binary *binary;
};

struct generated_name {
    uint64_t key[2]; /* the process and the address */
    const char *name;
};

struct recorded_names {
    struct array text; /* all names lie in it */
    struct table binaries;
    struct table by_number;
    struct table generated;
    struct array kernel_symbols;
    bool out_of_memory;
};

void recorded_names_free(struct recorded_names *names)
{
    if (!names)
        return;
    TABLE_FOR_EACH (struct recorded_binary, binary, &names->binaries)
        array_deinit(&binary->functions);
    table_deinit(&names->binaries);
    table_deinit(&names->by_number);
    table_deinit(&names->generated);
    array_deinit(&names->kernel_symbols);
    array_deinit(&names->text);
    free(names);
}

static bool decompress(const struct array *stored, struct recorded_names *names)
{
    for (struct bytes frames = bytes_of(stored->items, stored->count); frames.left;) {
        unsigned long long size = ZSTD_getFrameContentSize(frames.at, frames.left);
        const struct bytes frame = bytes_take_part(&frames, ZSTD_findFrameCompressedSize(frames.at, frames.left));
        if (frame.has_overrun || size > MAX_TEXT_SIZE - names->text.count)
            return false;
        void *room = array_extend(&names->text, size, 1);
        names->out_of_memory = !room;
        if (!room || ZSTD_decompress(room, size, frame.at, frame.left) != size)
            return false;
    }
    return true;
}

static struct identity identity_of(const unsigned char *id, size_t size, uint64_t number)
{
    struct identity key = {size ? 0 : number, {0}};
    if (size)
        memcpy(key.id, id, size < BUILD_ID_SIZE ? size : BUILD_ID_SIZE);
    return key;
}

static struct identity identity_of_text(const struct build_id *id, uint64_t number)
{
    unsigned char bytes[BUILD_ID_SIZE];
    size_t size = build_id_to_bytes(id, bytes);
    return identity_of(bytes, size, number);
}

static bool take_hex(struct text *line, uint64_t *number)
{
    return text_take_number(line, 16, UINT64_MAX, number) && (text_skip(line, " ") || !text_length(*line));
}

static bool add_binary(struct recorded_names *names, uint64_t number, bool has_id, struct text line)
{
    struct build_id id = {""};
    snprintf(id.text, sizeof(id.text), "%s", has_id ? line.at : "");
    const struct identity key = identity_of_text(&id, number);
    struct recorded_binary *binary = TABLE_OBTAIN(&names->binaries, struct recorded_binary, &key);
    struct numbered_binary *numbered = binary ? TABLE_OBTAIN(&names->by_number, struct numbered_binary, &number) : NULL;
    names->out_of_memory |= !numbered;
    if (!numbered)
        return false;
    numbered->binary = binary;
    return has_id || (take_hex(&line, &binary->size) && take_hex(&line, &binary->checksum));
}

static bool add_function(struct recorded_names *names, uint64_t number, struct text line)
{
    const struct numbered_binary *numbered = table_find(&names->by_number, &number);
    struct recorded_function *function =
        numbered ? array_append(&numbered->binary->functions, sizeof(*function)) : NULL;
    names->out_of_memory |= numbered && !function;
    if (!function || !take_hex(&line, &function->offset) || !take_hex(&line, &function->size))
        return false;
    function->name = line.at;
    return true;
}

static bool add_generated(struct recorded_names *names, uint64_t pid, struct text line)
{
    uint64_t key[2] = {pid};
    if (!take_hex(&line, &key[1]))
        return false;
    struct generated_name *generated = table_obtain(&names->generated, key, sizeof(key), sizeof(*generated));
    names->out_of_memory |= !generated;
    if (generated)
        generated->name = line.at;
    return generated;
}

static bool add_kernel_symbol(struct recorded_names *names, struct text line)
{
    char *room = array_extend(&names->kernel_symbols, text_length(line) + 1, 1);
    names->out_of_memory |= !room;
    if (room)
        *(char *)mempcpy(room, line.at, text_length(line)) = '\n';
    return room;
}

/* A later release may add lines with other letters. */
static bool add_line(struct recorded_names *names, struct text line)
{
    uint64_t number;
    if (text_skip(&line, "K "))
        return add_kernel_symbol(names, line);
    if (text_skip(&line, "F "))
        return take_hex(&line, &number) && add_function(names, number, line);
    if (text_skip(&line, "G "))
        return take_hex(&line, &number) && add_generated(names, number, line);
    bool has_id = text_skip(&line, "B ");
    return !(has_id || text_skip(&line, "C ")) || (take_hex(&line, &number) && add_binary(names, number, has_id, line));
}

static bool parse(struct recorded_names *names)
{
    char *line = names->text.items;
    if (names->text.count < strlen(NAMES_FIRST_LINE) || memcmp(line, NAMES_FIRST_LINE, strlen(NAMES_FIRST_LINE)) != 0)
        return false;
    const char *end = line + names->text.count;
    for (char *next; (next = memchr(line, '\n', (size_t)(end - line))); line = next + 1) {
        *next = '\0';
        if (!add_line(names, (struct text){line, next}))
            return false;
    }
    TABLE_FOR_EACH (struct recorded_binary, binary, &names->binaries)
        array_sort(&binary->functions, sizeof(struct recorded_function), compare_keys);
    return true;
}

struct recorded_names *recorded_names_read(int descriptor, struct failure *failure)
{
    struct perf_file file;
    struct array stored = {0};
    bool has_names = perf_file_init(&file, descriptor) && load_stored_names(&file, &stored);
    struct recorded_names *names = has_names ? calloc(1, sizeof(*names)) : NULL;
    if (has_names && (!names || !decompress(&stored, names) || !parse(names))) {
        fail(failure, "%s",
             !names || names->out_of_memory ? strerror(ENOMEM) : "The names that the recording holds are damaged.");
        recorded_names_free(names);
        names = NULL;
    }
    array_deinit(&stored);
    return names;
}

const struct recorded_binary *recorded_binary_of(const struct recorded_names *names, const unsigned char *build_id,
                                                 size_t id_size, uint64_t generation)
{
    const struct identity key = identity_of(build_id, id_size, generation);
    return table_find(&names->binaries, &key);
}

bool recorded_binary_is(const struct recorded_binary *binary, int descriptor)
{
    struct stat status;
    if (binary->key.number)
        return !fstat(descriptor, &status) && status.st_size && (uint64_t)status.st_size == binary->size &&
               checksum_of_file(descriptor) == binary->checksum;
    struct elf_file file = elf_file_open(descriptor);
    const struct identity key = identity_of_text(&file.id, 0);
    elf_file_release(&file);
    return memcmp(&key, &binary->key, sizeof(key)) == 0;
}

const struct recorded_function *recorded_function_at(const struct recorded_binary *binary, uint64_t offset)
{
    const struct recorded_function *all = binary->functions.items;
    size_t next = array_count_up_to(&binary->functions, sizeof(*all), offset);
    for (size_t i = next; i > 0 && next - i < MAX_NESTING; i--) {
        if (offset - all[i - 1].offset < all[i - 1].size)
            return &all[i - 1];
    }
    return NULL;
}

const char *recorded_generated_name(const struct recorded_names *names, int32_t pid, uint64_t address)
{
    const struct generated_name *generated = table_find(&names->generated, (uint64_t[]){(uint32_t)pid, address});
    return generated ? generated->name : NULL;
}

const char *recorded_kernel_symbols(const struct recorded_names *names, size_t *size)
{
    *size = names->kernel_symbols.count;
    return names->kernel_symbols.items;
}
