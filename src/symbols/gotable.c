#include "symbols/gotable.h"

#include "os/files.h"

#include <unistd.h>

#define MAGIC_1_18 0xfffffff0
#define MAGIC_1_20 0xfffffff1
#define MAX_HEADER_SIZE 72
/* In the runtime's struct moduledata, in words */
#define TEXT_START_AT 22
/* A function's table of frame sizes has two entries for each return. */
#define MAX_FRAME_SIZES_SIZE 16384

enum function_flag {
    IS_TOP_FRAME = 1,
    WRITES_STACK_POINTER = 2,
};

struct index_entry {
    uint32_t start; /* from the start of the text */
    uint32_t description;
};

static uint64_t take_pointer(struct bytes *bytes, size_t size)
{
    return size == WORD_SIZE ? bytes_u64(bytes) : bytes_u32(bytes);
}

/* Newer versions leave it out of the header. */
static uint64_t text_start_of_module(Elf *elf, int descriptor, size_t pointer_size)
{
    GElf_Shdr module;
    uint64_t start = 0;
    if (find_section(elf, ".go.module", &module))
        read_at(descriptor, &start, pointer_size, module.sh_offset + TEXT_START_AT * pointer_size);
    return start;
}

static bool read_header(struct go_table *table, Elf *elf, uint64_t offset)
{
    unsigned char stored[MAX_HEADER_SIZE];
    struct bytes header =
        bytes_of(stored, read_at(table->descriptor, stored, sizeof(stored), offset) ? sizeof(stored) : 0);
    uint32_t magic = bytes_u32(&header);
    uint16_t padding = bytes_u16(&header);
    table->instruction_size = bytes_u8(&header);
    size_t size = bytes_u8(&header);
    if ((magic != MAGIC_1_18 && magic != MAGIC_1_20) || padding || (size != sizeof(uint32_t) && size != WORD_SIZE) ||
        (table->instruction_size != 1 && table->instruction_size != 4))
        return false;
    table->has_start_lines = magic == MAGIC_1_20;
    uint64_t count = take_pointer(&header, size);
    bytes_take(&header, size); /* the number of source files */
    table->text_start = take_pointer(&header, size);
    table->names = offset + take_pointer(&header, size);
    bytes_take(&header, 2 * size); /* the tables of units and of files */
    table->frame_sizes = offset + take_pointer(&header, size);
    table->descriptions = offset + take_pointer(&header, size);
    table->text_start = table->text_start ? table->text_start : text_start_of_module(elf, table->descriptor, size);

    /* One more entry has the end of the last function. */
    bool is_read =
        table->text_start && count < MAX_TABLE_SIZE / sizeof(struct index_entry) &&
        load_at(table->descriptor, &table->index, (count + 1) * sizeof(struct index_entry), table->descriptions);
    table->index.count = is_read ? count + 1 : 0;
    if (!is_read)
        array_deinit(&table->index);
    return is_read;
}

/* An external linker merges the table of a position-independent program into other data. */
static void search_header(struct go_table *table, Elf *elf, const GElf_Shdr *section)
{
    uint32_t words[4096];
    for (uint64_t at = 0; at < section->sh_size && at < MAX_TABLE_SIZE; at += sizeof(words)) {
        ssize_t size = pread(table->descriptor, words, sizeof(words), (off_t)((section->sh_offset + at) & INT64_MAX));
        for (ssize_t i = 0; i < size / (ssize_t)sizeof(*words); i++) {
            if ((words[i] | 1) == MAGIC_1_20 &&
                read_header(table, elf, section->sh_offset + at + (size_t)i * sizeof(*words)))
                return;
        }
    }
}

void go_table_init(struct go_table *table, int descriptor)
{
    *table = (struct go_table){.descriptor = descriptor};
    Elf *elf = begin_elf(descriptor);
    GElf_Shdr section;
    if (find_section(elf, ".gopclntab", &section) || find_section(elf, ".data.rel.ro.gopclntab", &section))
        read_header(table, elf, section.sh_offset);
    else if (find_section(elf, ".go.buildinfo", NULL) && find_section(elf, ".data.rel.ro", &section))
        search_header(table, elf, &section);
    elf_end(elf);
}

void go_table_deinit(struct go_table *table)
{
    array_deinit(&table->index);
    free_functions(&table->named);
}

static uint32_t take_varint(struct bytes *bytes)
{
    uint32_t number = 0;
    for (unsigned shift = 0; shift < 32; shift += 7) {
        uint8_t byte = bytes_u8(bytes);
        number |= (uint32_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            break;
    }
    return number;
}

/* The table has pairs of changes: of the size, in zigzag code, and of the address. Negative if it is unknown. */
static int32_t frame_size_at(const struct go_table *table, uint32_t position, uint64_t distance)
{
    unsigned char stored[MAX_FRAME_SIZES_SIZE];
    ssize_t size = position ? pread(table->descriptor, stored, sizeof(stored),
                                    (off_t)((table->frame_sizes + position) & INT64_MAX))
                            : 0;
    struct bytes pairs = bytes_of(stored, size > 0 ? (size_t)size : 0);
    uint32_t frame_size = UINT32_MAX;
    for (uint64_t end = 0; end <= distance;) {
        uint32_t change = take_varint(&pairs);
        if (pairs.has_overrun || (!change && end))
            return -1;
        frame_size += change >> 1 ^ -(change & 1);
        end += (uint64_t)take_varint(&pairs) * table->instruction_size;
    }
    return (int32_t)frame_size;
}

/* The goroutine that these have left may be running elsewhere by now. */
static bool leaves_goroutine(const char *name)
{
    return strcmp(name, "runtime.mcall") == 0 || strcmp(name, "runtime.morestack") == 0;
}

struct function *go_table_describe(struct go_table *table, const struct architecture *machine, uint64_t address,
                                   struct whole_rule *rule)
{
    const struct index_entry *index = table->index.items;
    const uint64_t distance = address - table->text_start;
    size_t low = 0;
    for (size_t high = table->index.count; low + 1 < high;) {
        size_t middle = (low + high) / 2;
        *(index[middle].start <= distance ? &low : &high) = middle;
    }
    unsigned char stored[44];
    if (low + 1 >= table->index.count || distance < index[low].start || distance >= index[low + 1].start ||
        !read_at(table->descriptor, stored, sizeof(stored), table->descriptions + index[low].description))
        return NULL;

    /* The runtime's struct _func */
    struct bytes description = bytes_of(stored, sizeof(stored));
    if (bytes_u32(&description) != index[low].start)
        return NULL;
    uint32_t name = bytes_u32(&description);
    bytes_take(&description, 2 * sizeof(uint32_t));
    int32_t frame_size = frame_size_at(table, bytes_u32(&description), distance - index[low].start);
    bytes_take(&description, (4 + table->has_start_lines) * sizeof(uint32_t) + 1);
    uint8_t flags = bytes_u8(&description);

    /* Go's own linker lists the functions of C too, without frame sizes. */
    struct function *function = frame_size < 0 ? NULL
                                               : load_function(&table->named, table->text_start + index[low].start,
                                                               index[low + 1].start - index[low].start,
                                                               table->descriptor, table->names + name, "");
    if (function && machine)
        rule->head = (struct rule){.kind = flags & IS_TOP_FRAME || leaves_goroutine(function->name) ? RULE_OUTERMOST
                                           : flags & WRITES_STACK_POINTER ? RULE_SWITCHES_STACK
                                                                          : RULE_GO,
                                   .keeps_frame_pointer = machine->word_size == WORD_SIZE,
                                   .cfa.offset = frame_size};
    return function;
}
