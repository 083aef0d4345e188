#include "symbols/kernelnames.h"

#include "base/saturate.h"
#include "os/bpfcode.h"
#include "symbols/sorted.h"

#include <inttypes.h>
#include <linux/bpf.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <zlib.h>

#define MAX_SYMBOL_SIZE (1 << 20)

struct used_symbol {
    uint64_t start;
    uint64_t end;
    const char *name;
};

/* Of their names and addresses. The number of their users changes all the time. */
static uint64_t hash_modules(void)
{
    FILE *list = fopen("/proc/modules", "re");
    uLong hash = 0;
    for (char line[4096]; list && fgets(line, sizeof(line), list);) {
        const char *address = strstr(line, " 0x");
        hash = crc32_z(hash, (const Bytef *)line, strcspn(line, " "));
        hash = address ? crc32_z(hash, (const Bytef *)address, strlen(address)) : hash;
    }
    if (list)
        fclose(list);
    return hash;
}

static const char *keep(struct kernel_names *names, const char *name)
{
    texts_add(&names->texts, name, strcspn(name, " \t\n"));
    return texts_take(&names->texts);
}

static void add_program(struct kernel_names *names, uint64_t start, uint64_t size, const char *name, uint64_t time)
{
    const struct region region = {start, start + size, 0, (void *)keep(names, name), .born = time};
    names->out_of_memory |= !space_add(&names->programs, &region);
}

static void add_functions_of(struct kernel_names *names, int program)
{
    struct bpf_code code;
    locate_bpf_code(program, &code);
    for (size_t i = 0; i < code.count; i++)
        add_program(names, code.starts[i], code.sizes[i], kernel_symbols_find(names->symbols, code.starts[i], NULL), 0);
}

void kernel_names_start(struct kernel_names *names, bool keeps_history)
{
    names->modules_hash = hash_modules();
    names->programs.keeps_history = keeps_history;
    names->is_outdated = true;
    union bpf_attr next;
    for (memset(&next, 0, sizeof(next)); !syscall(SYS_bpf, BPF_PROG_GET_NEXT_ID, &next, sizeof(next));) {
        next.start_id = next.next_id;
        next.next_id = 0;
        int program = (int)syscall(SYS_bpf, BPF_PROG_GET_FD_BY_ID, &next, sizeof(next));
        if (program >= 0) {
            add_functions_of(names, program);
            close(program);
        }
    }
}

void kernel_names_deinit(struct kernel_names *names)
{
    kernel_symbols_deinit(&names->newer);
    space_deinit(&names->programs);
    texts_deinit(&names->texts);
    table_deinit(&names->used);
    table_deinit(&names->awaited);
    array_deinit(&names->text);
}

void kernel_names_announce(struct kernel_names *names, const struct stored_record *record, uint64_t time)
{
    struct bytes body = record->body;
    uint64_t start = bytes_u64(&body);
    uint32_t size = bytes_u32(&body);
    bytes_u16(&body); /* its type */
    uint16_t flags = bytes_u16(&body);
    const char *name = bytes_string(&body);
    if (flags & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER)
        names->out_of_memory |= !space_remove(&names->programs, start, start + size, time);
    else if (!body.has_overrun)
        add_program(names, start, size, name, time);
}

static void use(struct kernel_names *names, struct used_symbol symbol)
{
    size_t count = names->used.count;
    names->out_of_memory |= !TABLE_OBTAIN(&names->used, struct used_symbol, &symbol);
    names->is_outdated |= names->used.count > count;
}

static void use_symbol_at(struct kernel_names *names, const struct kernel_symbols *symbols, uint64_t address,
                          bool needs_module)
{
    struct symbol_range range;
    const char *name = keep(names, kernel_symbols_cover(symbols, address, &range));
    if (name && (range.is_in_module || !needs_module))
        use(names,
            (struct used_symbol){range.start, range.start + at_most(range.end - range.start, MAX_SYMBOL_SIZE), name});
    else
        use(names, (struct used_symbol){address, address + 1, NULL});
}

static void add_address(struct kernel_names *names, uint64_t address, uint64_t time)
{
    const struct kernel_symbols *symbols = names->symbols;
    if (address >= symbols->text_start && address < symbols->text_end) {
        use_symbol_at(names, symbols, address, false);
        return;
    }
    const struct region *program = space_find(&names->programs, address, time);
    if (program)
        use(names, (struct used_symbol){program->start, program->end, program->content});
    else
        names->out_of_memory |= !TABLE_OBTAIN(&names->awaited, uint64_t, &address);
}

void kernel_names_add_frames(struct kernel_names *names, const uint64_t *frames, size_t count, uint64_t time)
{
    const struct kernel_symbols *symbols = names->symbols;
    for (size_t i = 0; symbols->text_start && i < count; i++) {
        uint64_t *recent = &names->recent[(frames[i] * 0x9e3779b97f4a7c15) >> 52];
        if (*recent == frames[i])
            continue;
        /* A return address can lie just past the end of its function, and readers differ in whether they step back. */
        bool is_permanent = frames[i] > symbols->text_start && frames[i] < symbols->text_end;
        if (is_permanent || i)
            add_address(names, frames[i] - 1, time);
        if (is_permanent || !i)
            add_address(names, frames[i], time);
        *recent = is_permanent ? frames[i] : *recent;
    }
}

void kernel_names_add_word(struct kernel_names *names, uint64_t word)
{
    struct symbol_range range;
    if (word >= names->symbols->text_end && word >> 63 && *kernel_symbols_cover(names->symbols, word, &range) &&
        word - range.start < MAX_SYMBOL_SIZE)
        use_symbol_at(names, names->symbols, word, false);
}

static void name_awaited(struct kernel_names *names)
{
    uint64_t hash = names->awaited.count ? hash_modules() : names->modules_hash;
    if (hash != names->modules_hash) {
        names->modules_hash = hash;
        kernel_symbols_deinit(&names->newer);
        kernel_symbols_load(&names->newer, KERNEL_FUNCTIONS);
    }
    TABLE_FOR_EACH (const uint64_t, address, &names->awaited)
        use_symbol_at(names, names->newer.text_start ? &names->newer : names->symbols, *address, true);
    table_deinit(&names->awaited);
}

static void print_symbol(struct kernel_names *names, uint64_t address, char type, const char *name)
{
    char line[1024];
    int length = snprintf(line, sizeof(line), "%016" PRIx64 " %c %.900s\n", address, type, name ? name : NAMELESS_CODE);
    void *room = array_extend(&names->text, (size_t)length, 1);
    names->out_of_memory |= !room;
    if (room)
        memcpy(room, line, (size_t)length);
}

/* The list has no times. So where different code has been at one address, all of it loses its name. */
static void print_used(struct kernel_names *names, const struct used_symbol *all, size_t count)
{
    for (size_t first = 0, next; first < count; first = next) {
        uint64_t end = all[first].end;
        const char *name = all[first].name;
        for (next = first + 1; next < count && all[next].start < end; next++) {
            name = all[next].name == name && all[next].start == all[first].start ? name : NULL;
            end = all[next].end > end ? all[next].end : end;
        }
        print_symbol(names, all[first].start, 't', name);
        /* Otherwise a word of a payload could pass for a place in the last symbol before it. */
        if (name && end > names->symbols->text_end && (next == count || all[next].start > end))
            print_symbol(names, end, 't', NULL);
    }
}

bool kernel_names_flush(struct kernel_names *names)
{
    const struct kernel_symbols *symbols = names->symbols;
    name_awaited(names);
    if (names->is_outdated && symbols->text_start) {
        struct array sorted = {0};
        struct used_symbol *room = array_extend(&sorted, names->used.count + 1, sizeof(*room));
        names->out_of_memory |= !room;
        sorted.count = 0;
        TABLE_FOR_EACH (const struct used_symbol, symbol, &names->used) {
            if (room)
                room[sorted.count++] = *symbol;
        }
        array_sort(&sorted, sizeof(*room), compare_keys);
        names->text.count = 0;
        print_symbol(names, symbols->text_start, 'T', symbols->text_start_name);
        print_symbol(names, symbols->text_end, 'T', "_etext");
        print_used(names, room, room ? sorted.count : 0);
        array_deinit(&sorted);
    }
    names->is_outdated = false;
    return !names->out_of_memory && !names->texts.out_of_memory;
}
