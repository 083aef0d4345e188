#include "symbols/functions.h"

#include "base/saturate.h"
#include "os/files.h"
#include "symbols/plt.h"
#include "symbols/sorted.h"

#include <lzma.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* Hand-written code can have several symbols inside one that covers it all. */
#define MAX_NESTING 8

struct symbol {
    uint64_t address;
    uint32_t name;
    uint32_t size : 26;
    uint32_t source : 2;
    uint32_t rank : 4; /* of several for one address, the highest is used */
};

#define MAX_FUNCTION_SIZE ((1U << 26) - 1)
#define HAS_SIZE 8

struct function *load_function(struct table *functions, uint64_t address, uint64_t size, int descriptor,
                               uint64_t name_offset, const char *ending)
{
    struct function *function = table_find(functions, &address);
    if (function)
        return function;
    char stored[MAX_NAME_SIZE + 1];
    ssize_t length = name_offset > INT64_MAX ? 0 : pread(descriptor, stored, MAX_NAME_SIZE, (off_t)name_offset);
    stored[length > 0 ? length : 0] = '\0';
    /* A symbol's version is no part of its name. In the file, a line holds the name. */
    stored[strcspn(stored, strstr(stored, "@@") || strstr(stored, "@GLIBC") ? "@\n" : "\n")] = '\0';
    char *name;
    if (!*stored || asprintf(&name, "%s%s", stored, ending) < 0)
        return NULL;
    if ((function = TABLE_OBTAIN(functions, struct function, &address)))
        *function = (struct function){address, size, .name = name};
    else
        free(name);
    return function;
}

void free_functions(struct table *functions)
{
    TABLE_FOR_EACH (struct function, function, functions) {
        free(function->name);
        free(function->demangled);
    }
    table_deinit(functions);
}

static bool add_symbol(struct functions *functions, struct symbol symbol)
{
    struct symbol *added = array_append(&functions->symbols, sizeof(*added));
    if (added)
        *added = symbol;
    return added;
}

/* One without a size reaches up to the next, within its section. That holds only in a table that has all. */
static uint64_t size_of(Elf *elf, const GElf_Sym *stored, enum name_source source)
{
    GElf_Shdr section;
    if (stored->st_size || source != SOURCE_SYMBOLS)
        return stored->st_size;
    return gelf_getshdr(elf_getscn(elf, stored->st_shndx), &section) && stored->st_value >= section.sh_addr
               ? saturating_difference(section.sh_addr + section.sh_size, stored->st_value)
               : 0;
}

static bool is_function(Elf *elf, const GElf_Sym *stored)
{
    GElf_Shdr section;
    unsigned type = GELF_ST_TYPE(stored->st_info);
    if (!stored->st_name || stored->st_shndx == SHN_UNDEF || type == STT_FUNC || type == STT_GNU_IFUNC)
        return stored->st_name && stored->st_shndx != SHN_UNDEF;
    /* Assemblers leave the type out. Their local symbols without a size are labels. */
    return type == STT_NOTYPE && (stored->st_size || GELF_ST_BIND(stored->st_info) != STB_LOCAL) &&
           gelf_getshdr(elf_getscn(elf, stored->st_shndx), &section) && section.sh_flags & SHF_EXECINSTR;
}

static bool add_table(struct functions *functions, int descriptor, enum name_source source)
{
    Elf *elf = begin_elf(descriptor);
    GElf_Shdr header;
    GElf_Shdr strings;
    Elf_Scn *section = find_section(elf, source == SOURCE_SYMBOLS ? ".symtab" : ".dynsym", &header);
    Elf_Data *data = section && header.sh_size <= MAX_TABLE_SIZE &&
                             gelf_getshdr(elf_getscn(elf, header.sh_link), &strings) && strings.sh_type == SHT_STRTAB
                         ? elf_getdata(section, NULL)
                         : NULL;
    GElf_Sym stored;
    for (int i = 0; data && gelf_getsym(data, i, &stored); i++) {
        uint64_t size =
            is_function(elf, &stored) && stored.st_name < strings.sh_size ? size_of(elf, &stored, source) : 0;
        unsigned binding = GELF_ST_BIND(stored.st_info);
        unsigned rank = (stored.st_size ? HAS_SIZE : 0) + (binding == STB_GLOBAL ? 2 : binding == STB_WEAK);
        if (size && !add_symbol(functions, (struct symbol){stored.st_value, stored.st_name,
                                                           at_most(size, MAX_FUNCTION_SIZE), source, rank}))
            break;
    }
    if (data) {
        functions->sources[source].descriptor = descriptor;
        functions->sources[source].strings = (struct perf_section){strings.sh_offset, strings.sh_size};
    }
    elf_end(elf);
    return data;
}

static bool add_plt_entry(void *functions, uint64_t address, uint64_t size, uint32_t name)
{
    return add_symbol(functions, (struct symbol){address, name, size, SOURCE_PLT, HAS_SIZE});
}

/* Fedora and its kin keep the symbols that are not exported in a small compressed ELF file. Returns it, or -1. */
static int open_mini_debug_info(Elf *elf)
{
    GElf_Shdr header;
    Elf_Scn *section = find_section(elf, ".gnu_debugdata", &header);
    const Elf_Data *data = section && header.sh_size <= MAX_TABLE_SIZE ? elf_rawdata(section, NULL) : NULL;
    /* Only the pages that are written take memory. */
    uint8_t *room = data ? malloc(MAX_TABLE_SIZE) : NULL;
    size_t size = 0;
    int copy = room && lzma_stream_buffer_decode(&(uint64_t){MAX_TABLE_SIZE}, 0, NULL, data->d_buf, &(size_t){0},
                                                 data->d_size, room, &size, MAX_TABLE_SIZE) == LZMA_OK
                   ? file_of_bytes(room, size)
                   : -1;
    free(room);
    return copy;
}

static int compare_symbols(const void *first_symbol, const void *second_symbol)
{
    const struct symbol *first = first_symbol;
    const struct symbol *second = second_symbol;
    int order = COMPARE(first->address, second->address);
    order = order ? order : COMPARE((unsigned)first->rank, (unsigned)second->rank);
    return order ? order : COMPARE(second->name, first->name);
}

void functions_init(struct functions *functions, int descriptor, int debug_descriptor)
{
    Elf *elf = begin_elf(descriptor);
    if (!add_table(functions, descriptor, SOURCE_SYMBOLS) && !add_table(functions, debug_descriptor, SOURCE_SYMBOLS)) {
        int copy = open_mini_debug_info(elf);
        functions->owns_symbols = add_table(functions, copy, SOURCE_SYMBOLS);
        if (copy >= 0 && !functions->owns_symbols)
            close(copy);
    }
    if (add_table(functions, descriptor, SOURCE_DYNAMIC_SYMBOLS)) {
        functions->sources[SOURCE_PLT] = functions->sources[SOURCE_DYNAMIC_SYMBOLS];
        list_plt_entries(elf, add_plt_entry, functions);
    }
    elf_end(elf);
    array_sort(&functions->symbols, sizeof(struct symbol), compare_symbols);
}

void functions_deinit(struct functions *functions)
{
    if (functions->owns_symbols)
        close(functions->sources[SOURCE_SYMBOLS].descriptor);
    array_deinit(&functions->symbols);
    free_functions(&functions->named);
}

static size_t count_underscores(const struct functions *functions, const struct symbol *symbol)
{
    char start[4] = "";
    const struct perf_section strings = functions->sources[symbol->source].strings;
    ssize_t length = pread(functions->sources[symbol->source].descriptor, start, sizeof(start) - 1,
                           (off_t)((strings.offset + symbol->name) & INT64_MAX));
    return length > 0 && *start ? strspn(start, "_") : sizeof(start);
}

/* Of aliases, such as __clock_gettime and clock_gettime, programmers know the plainer. */
static const struct symbol *plainest_alias(const struct functions *functions, const struct symbol *last)
{
    const struct symbol *best = last;
    for (const struct symbol *alias = last; alias != functions->symbols.items && last - alias < MAX_NESTING;) {
        alias--;
        if (alias->address != last->address || alias->size != last->size)
            break;
        best = count_underscores(functions, alias) < count_underscores(functions, best) ? alias : best;
    }
    return best;
}

struct function *functions_find(struct functions *functions, uint64_t address)
{
    const struct symbol *all = functions->symbols.items;
    size_t next = array_count_up_to(&functions->symbols, sizeof(*all), address);
    for (size_t i = next; i > 0 && next - i < MAX_NESTING; i--) {
        const struct symbol *symbol = &all[i - 1];
        bool has_size = symbol->rank & HAS_SIZE;
        uint64_t size = has_size || next == functions->symbols.count
                            ? symbol->size
                            : at_most(symbol->size, all[next].address - symbol->address);
        if (address - symbol->address >= size || (!has_size && i != next))
            continue;
        struct function *known = table_find(&functions->named, &symbol->address);
        if (known)
            return known;
        symbol = plainest_alias(functions, symbol);
        const struct perf_section strings = functions->sources[symbol->source].strings;
        return symbol->name >= strings.size
                   ? NULL
                   : load_function(&functions->named, symbol->address, size,
                                   functions->sources[symbol->source].descriptor, strings.offset + symbol->name,
                                   symbol->source == SOURCE_PLT ? "@plt" : "");
    }
    return NULL;
}
