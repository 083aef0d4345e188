#include "perfdata/kernelsymbols.h"

#include "decode/context.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

struct symbol {
    uint64_t address;
    uint32_t name; /* an offset */
    bool is_used;
};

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

static void add_symbol(struct kernel_symbols *symbols, uint64_t address, const char *name, FILE *names)
{
    struct symbol *symbol = array_append(&symbols->all, sizeof(*symbol));
    if (symbol) {
        *symbol = (struct symbol){address, (uint32_t)ftell(names), false};
        fwrite(name, 1, strlen(name) + 1, names);
    }
}

/*
 * No real frame lies inside a function's first instruction. With the kernel's own list, a reader then names ours after
 * that function, which runs BPF programs.
 */
static void add_profiler_frame(struct kernel_symbols *symbols, uint64_t function, const char *name, FILE *names)
{
    add_symbol(symbols, function + 1, PROFILER_FRAME, names);
    add_symbol(symbols, function + 3, name, names);
    symbols->profiler_frame = function + 2;
}

static void add_line(struct kernel_symbols *symbols, const char *types, char *line, FILE *names, bool *is_in_data)
{
    uint64_t address = strtoull(line, &line, 16);
    if (!address || strlen(line) < strlen(" t x"))
        return;
    char *name = line + strlen(" t ");
    name[strcspn(name, "\t\n")] = '\0';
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
    add_symbol(symbols, address, name, names);
    if (strcmp(name, "bpf_trace_run1") == 0)
        add_profiler_frame(symbols, address, name, names);
}

void kernel_symbols_load(struct kernel_symbols *symbols, const char *types)
{
    *symbols = (struct kernel_symbols){0};
    size_t size;
    FILE *list = fopen("/proc/kallsyms", "re");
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
    array_deinit(&symbols->used);
    free(symbols->names);
    *symbols = (struct kernel_symbols){0};
}

static struct symbol *find(const struct kernel_symbols *symbols, uint64_t address)
{
    struct symbol *all = symbols->all.items;
    size_t low = 0;
    for (size_t high = symbols->all.count; low < high;) {
        size_t middle = (low + high) / 2;
        if (all[middle].address <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? &all[low - 1] : NULL;
}

const char *kernel_symbols_find(const struct kernel_symbols *symbols, uint64_t address, uint64_t *offset)
{
    const struct symbol *symbol = find(symbols, address);
    if (offset)
        *offset = symbol ? address - symbol->address : 0;
    return symbol ? symbols->names + symbol->name : "";
}

bool kernel_symbols_locate(const struct kernel_symbols *symbols, const char *name, struct symbol_range *range)
{
    const struct symbol *all = symbols->all.items;
    for (size_t i = range->next; i < symbols->all.count; i++) {
        if (strcmp(symbols->names + all[i].name, name) == 0) {
            const struct symbol *next = find(symbols, all[i].address) + 1;
            *range = (struct symbol_range){all[i].address,
                                           next < all + symbols->all.count ? next->address : all[i].address + 1, i + 1};
            return true;
        }
    }
    return false;
}

static bool use(struct kernel_symbols *symbols, struct symbol *symbol)
{
    size_t *index = symbol->is_used ? NULL : array_append(&symbols->used, sizeof(*index));
    if (index)
        *index = (size_t)(symbol - (struct symbol *)symbols->all.items);
    return symbol->is_used |= index != NULL;
}

/* A return address can lie just past the end of its function, and readers differ in whether they step back. */
bool kernel_symbols_use(struct kernel_symbols *symbols, uint64_t address)
{
    struct symbol *symbol = find(symbols, address);
    struct symbol *before = symbol && symbol->address == address ? find(symbols, address - 1) : NULL;
    return (!symbol || use(symbols, symbol)) && (!before || use(symbols, before));
}

void kernel_symbols_print(const struct kernel_symbols *symbols, FILE *out)
{
    if (symbols->text_start)
        fprintf(out, "%016" PRIx64 " T %s\n%016" PRIx64 " T _etext\n", symbols->text_start, symbols->text_start_name,
                symbols->text_end);
    ARRAY_FOR_EACH (const size_t, index, &symbols->used) {
        const struct symbol *symbol = (const struct symbol *)symbols->all.items + *index;
        fprintf(out, "%016" PRIx64 " t %s\n", symbol->address, symbols->names + symbol->name);
    }
}
