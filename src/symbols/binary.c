#include "symbols/binary.h"

#include "os/clock.h"
#include "os/files.h"

#include <stdlib.h>
#include <unistd.h>

#define MAX_SEGMENTS 256

static void read_segments(struct binary *binary, Elf *elf)
{
    GElf_Ehdr header;
    size_t count;
    if (!elf || !gelf_getehdr(elf, &header) || elf_getphdrnum(elf, &count))
        return;
    binary->machine = architecture_of_elf(&header);
    binary->entry = header.e_entry;
    binary->is_program = header.e_type == ET_EXEC;
    GElf_Phdr stored;
    for (size_t i = 0; i < count && i < MAX_SEGMENTS && gelf_getphdr(elf, (int)i, &stored); i++) {
        struct segment *segment = stored.p_type == PT_LOAD ? array_append(&binary->segments, sizeof(*segment)) : NULL;
        if (segment)
            *segment = (struct segment){stored.p_vaddr, stored.p_offset, stored.p_filesz, stored.p_flags & PF_X};
        binary->is_program |= stored.p_type == PT_INTERP;
    }
}

void binary_attach(struct binary *binary, struct elf_file *file, struct elf_file *debug_file)
{
    read_segments(binary, file->elf);
    binary->id = file->id;
    binary->descriptor = elf_file_release(file);
    binary->debug_descriptor = elf_file_release(debug_file);
    fstat(binary->descriptor, &binary->status);
}

void binary_free(struct binary *binary)
{
    table_deinit(&binary->sites);
    rule_tables_deinit(&binary->rules);
    functions_deinit(&binary->functions);
    go_table_deinit(&binary->go);
    array_deinit(&binary->segments);
    if (binary->descriptor >= 0)
        close(binary->descriptor);
    if (binary->debug_descriptor >= 0)
        close(binary->debug_descriptor);
    free(binary->path);
    free(binary);
}

bool binary_is_unchanged(const struct binary *binary)
{
    struct stat now;
    return !fstat(binary->descriptor, &now) && now.st_size == binary->status.st_size &&
           timespec_ns(now.st_mtim) == timespec_ns(binary->status.st_mtim);
}

bool binary_address_at(const struct binary *binary, uint64_t offset, uint64_t *address)
{
    ARRAY_FOR_EACH (const struct segment, segment, &binary->segments) {
        *address = segment->address + (offset - segment->offset);
        if (offset - segment->offset < segment->size)
            return true;
    }
    return false;
}

bool binary_offset_of(const struct binary *binary, uint64_t address, uint64_t *offset)
{
    ARRAY_FOR_EACH (const struct segment, segment, &binary->segments) {
        *offset = segment->offset + (address - segment->address);
        if (address - segment->address < segment->size)
            return true;
    }
    return false;
}

void binary_read_code(const struct binary *binary, uint64_t address, void *bytes, size_t size)
{
    uint64_t offset;
    if (!binary_offset_of(binary, address, &offset) || !read_at(binary->descriptor, bytes, size, offset))
        memset(bytes, 0, size);
}

static void read_tables(struct binary *binary)
{
    binary->has_tables = true;
    rule_tables_init(&binary->rules, binary->descriptor, binary->debug_descriptor);
    functions_init(&binary->functions, binary->descriptor, binary->debug_descriptor);
    go_table_init(&binary->go, binary->descriptor);
}

static struct function *describe(struct binary *binary, uint64_t address, struct whole_rule *rule)
{
    if (!binary_is_unchanged(binary))
        return NULL;
    if (!binary->has_tables)
        read_tables(binary);
    struct function *function = go_table_describe(&binary->go, binary->machine, address, rule);
    if (!function && binary->machine)
        find_rule(&binary->rules, binary->machine, address, rule);
    function = function ? function : functions_find(&binary->functions, address);
    if (binary_is_unchanged(binary))
        return function;
    rule->head = (struct rule){0};
    return NULL;
}

struct code_site *binary_site(struct binary *binary, uint64_t address)
{
    struct code_site *site = table_find(&binary->sites, &address);
    if (site)
        return site;
    struct whole_rule rule = {0};
    struct function *function = describe(binary, address, &rule);
    size_t saved_size = rule.head.saved_count * sizeof(*rule.saved);
    if (!(site = table_obtain(&binary->sites, &address, sizeof(address), sizeof(*site) + saved_size)))
        return NULL;
    site->function = function;
    site->rule = rule.head;
    site->rule.saved = memcpy(site + 1, rule.saved, saved_size);
    return site;
}

void binary_forget_sites(struct binary *binary)
{
    table_deinit(&binary->sites);
}
