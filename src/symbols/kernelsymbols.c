#include "symbols/kernelsymbols.h"

#include "base/saturate.h"
#include "decode/context.h"
#include "symbols/sorted.h"

#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

struct symbol {
    uint64_t address;
    uint32_t name;  /* an offset */
    uint32_t owner; /* 0 for the kernel itself, or a hash of the module's name */
};

#define BPF_OWNER 1
#define SMALLEST_PAGE 4096

/* These mark where a section of code starts or ends, and can share their address with a function. */
static bool is_marker(const char *name)
{
    return fnmatch("@(_text|_stext|_sinittext|__init_begin|$x|__*text_@(start|end|begin))", name, FNM_EXTMATCH) == 0;
}

/* Of several names for one address, the last is used, so markers go first. */
static int compare_symbols(const void *first_symbol, const void *second_symbol, void *names)
{
    const struct symbol *first = first_symbol;
    const struct symbol *second = second_symbol;
    int order = COMPARE(first->address, second->address);
    if (!order)
        order = COMPARE(is_marker((const char *)names + second->name), is_marker((const char *)names + first->name));
    return order ? order : COMPARE(first->name, second->name);
}

static void add_symbol(struct kernel_symbols *symbols, uint64_t address, const char *name, uint32_t owner, FILE *names)
{
    struct symbol *symbol = array_append(&symbols->all, sizeof(*symbol));
    if (symbol) {
        *symbol = (struct symbol){address, (uint32_t)ftell(names), owner};
        fwrite(name, 1, strlen(name) + 1, names);
    }
}

/*
 * No real frame lies inside a function's first instruction. With the kernel's own list, a reader then names ours after
 * that function, which runs BPF programs.
 */
static void add_profiler_frame(struct kernel_symbols *symbols, uint64_t function, const char *name, FILE *names)
{
    add_symbol(symbols, function + 1, PROFILER_FRAME, 0, names);
    add_symbol(symbols, function + 3, name, 0, names);
    symbols->profiler_frame = function + 2;
}

static void add_line(struct kernel_symbols *symbols, const char *types, char *line, FILE *names, bool *is_in_data)
{
    uint64_t address = strtoull(line, &line, 16);
    if (!address || strlen(line) < strlen(" t x"))
        return;
    char *name = line + strlen(" t ");
    const char *tag = strchr(name, '\t');
    uint32_t owner = !tag ? 0
                     : strncmp(tag, "\t[bpf]", strlen("\t[bpf]")) == 0
                         ? BPF_OWNER
                         : (uint32_t)crc32_z(0, (const Bytef *)tag, strlen(tag)) | 2;
    name[strcspn(name, "\t\r\n")] = '\0';
    /* As in perf, _stext stands in for _text, which arm64 lists only with CONFIG_KALLSYMS_ALL. */
    bool is_text = strcmp(name, "_text") == 0;
    if (is_text || (!symbols->text_start && strcmp(name, "_stext") == 0)) {
        symbols->text_start = address;
        symbols->text_start_name = is_text ? "_text" : "_stext";
    }
    if (strcmp(name, "_etext") == 0)
        symbols->text_end = address;
    /* Some kernels give their initialized variables the type of functions. The list is in order. */
    *is_in_data = strcmp(name, "_sdata") == 0 || (*is_in_data && strcmp(name, "_edata") != 0);
    if (!strchr(types, *is_in_data && strchr("tT", line[1]) ? 'd' : line[1]))
        return;
    add_symbol(symbols, address, name, owner, names);
    if (strcmp(name, "bpf_trace_run1") == 0)
        add_profiler_frame(symbols, address, name, names);
}

void kernel_symbols_load(struct kernel_symbols *symbols, const char *types)
{
    kernel_symbols_read(symbols, RUNNING_KALLSYMS, types);
}

void kernel_symbols_read(struct kernel_symbols *symbols, const char *path, const char *types)
{
    *symbols = (struct kernel_symbols){0};
    size_t size;
    FILE *list = fopen(path, "re");
    FILE *names = list ? open_memstream(&symbols->names, &size) : NULL;
    bool is_in_data = false;
    for (char line[1024]; names && fgets(line, sizeof(line), list);)
        add_line(symbols, types, line, names, &is_in_data);
    if (list)
        fclose(list);
    if (!names || fclose(names) || !symbols->text_start || !symbols->all.count)
        kernel_symbols_deinit(symbols);
    else
        qsort_r(symbols->all.items, symbols->all.count, sizeof(struct symbol), compare_symbols, symbols->names);
}

void kernel_symbols_deinit(struct kernel_symbols *symbols)
{
    array_deinit(&symbols->all);
    free(symbols->names);
    *symbols = (struct kernel_symbols){0};
}

/* Of the last symbol at its address */
static uint64_t end_of(const struct kernel_symbols *symbols, const struct symbol *symbol)
{
    const struct symbol *next =
        symbol + 1 < (const struct symbol *)symbols->all.items + symbols->all.count ? symbol + 1 : NULL;
    const char *name = symbols->names + symbol->name;
    if (symbol->owner == BPF_OWNER)
        return symbol->address + 1;
    if (strcmp(name, "_etext") == 0 || strcmp(name, "_einittext") == 0 || strcmp(name, NAMELESS_CODE) == 0)
        return symbol->address;
    if (next && next->owner == symbol->owner)
        return next->address;
    return at_most(next ? next->address : UINT64_MAX,
                   symbol->owner || next ? saturating_sum(symbol->address | (SMALLEST_PAGE - 1), 1) : UINT64_MAX);
}

static const struct symbol *last_up_to(const struct kernel_symbols *symbols, uint64_t address)
{
    return array_at(&symbols->all, array_count_up_to(&symbols->all, sizeof(struct symbol), address) - 1,
                    sizeof(struct symbol));
}

const char *kernel_symbols_cover(const struct kernel_symbols *symbols, uint64_t address, struct symbol_range *range)
{
    const struct symbol *symbol = last_up_to(symbols, address);
    *range = symbol ? (struct symbol_range){symbol->address, end_of(symbols, symbol), 0, symbol->owner > BPF_OWNER}
                    : (struct symbol_range){0};
    return address < range->end && symbol ? symbols->names + symbol->name : "";
}

const char *kernel_symbols_find(const struct kernel_symbols *symbols, uint64_t address, uint64_t *offset)
{
    struct symbol_range range;
    const char *name = kernel_symbols_cover(symbols, address, &range);
    if (offset)
        *offset = *name ? address - range.start : 0;
    return name;
}

const char *kernel_symbols_name(void *symbols, uint64_t address, uint64_t *offset)
{
    const char *name = kernel_symbols_find(symbols, address, offset);
    return *name ? name : NULL;
}

bool kernel_symbols_locate(const struct kernel_symbols *symbols, const char *name, struct symbol_range *range)
{
    const struct symbol *all = symbols->all.items;
    for (size_t i = range->next; i < symbols->all.count; i++) {
        if (strcmp(symbols->names + all[i].name, name) == 0) {
            *range = (struct symbol_range){all[i].address, end_of(symbols, last_up_to(symbols, all[i].address)),
                                           .next = i + 1};
            return true;
        }
    }
    return false;
}
