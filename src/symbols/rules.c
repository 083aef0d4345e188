#include "symbols/rules.h"

#include <dwarf.h>
#include <stdlib.h>
#include <sys/stat.h>

static bool has_table_segment(Elf *elf)
{
    GElf_Phdr header;
    for (int i = 0; gelf_getphdr(elf, i, &header); i++) {
        if (header.p_type == PT_GNU_EH_FRAME)
            return true;
    }
    return false;
}

void rule_tables_init(struct rule_tables *tables, int descriptor, int debug_descriptor)
{
    *tables = (struct rule_tables){begin_elf(descriptor), .descriptors = {descriptor, debug_descriptor}};
    GElf_Shdr header;
    struct stat status;
    if (find_section(tables->elf, ".eh_frame", &header)) {
        tables->eh_frame = header.sh_size <= MAX_TABLE_SIZE ? dwarf_getcfi_elf(tables->elf) : NULL;
    } else if (has_table_segment(tables->elf) && !fstat(descriptor, &status) && status.st_size <= MAX_TABLE_SIZE) {
        /* Without that section, libdw reads the whole file. libelf would leak whatever it had read before. */
        elf_end(tables->elf);
        tables->elf = begin_elf(descriptor);
        tables->eh_frame = elf_rawfile(tables->elf, NULL) ? dwarf_getcfi_elf(tables->elf) : NULL;
    }
}

void rule_tables_deinit(struct rule_tables *tables)
{
    dwarf_cfi_end(tables->eh_frame);
    dwarf_end(tables->dwarf);
    elf_end(tables->debug_elf);
    elf_end(tables->elf);
}

/* libdw would read all debug sections, which can take gigabytes. This changes only our copy of their headers. */
static bool hide_all_but_frames(Elf *elf)
{
    GElf_Shdr header;
    GElf_Chdr compression;
    Elf_Scn *frames = find_section(elf, ".debug_frame", &header);
    if (!frames || header.sh_size > MAX_TABLE_SIZE ||
        (header.sh_flags & SHF_COMPRESSED &&
         (!gelf_getchdr(frames, &compression) || compression.ch_size > MAX_TABLE_SIZE)))
        return false;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        if (section == frames || !gelf_getshdr(section, &header) || header.sh_type == SHT_STRTAB)
            continue;
        header.sh_type = SHT_NOBITS;
        gelf_update_shdr(section, &header);
    }
    return true;
}

static Dwarf_CFI *debug_frame(struct rule_tables *tables)
{
    for (size_t i = 0; !tables->has_looked && !tables->dwarf && i < 2; i++) {
        elf_end(tables->debug_elf);
        tables->debug_elf = begin_elf(tables->descriptors[i]);
        if (hide_all_but_frames(tables->debug_elf))
            tables->dwarf = dwarf_begin_elf(tables->debug_elf, DWARF_C_READ, NULL);
    }
    tables->has_looked = true;
    return tables->dwarf ? dwarf_getcfi(tables->dwarf) : NULL;
}

static bool set_simple(struct location *location, uint64_t base, uint64_t offset)
{
    location->base = (uint8_t)base;
    location->offset = (int32_t)offset;
    return (base < MAX_REGISTERS || base == FROM_CFA) && location->offset == (int64_t)offset;
}

static bool set_expression(struct location *location, const Dwarf_Op *operations, size_t count)
{
    location->operations = operations;
    location->operation_count = (uint8_t)count;
    return count <= UINT8_MAX;
}

static bool read_cfa(Dwarf_Frame *row, struct location *cfa)
{
    Dwarf_Op *operations;
    size_t count;
    cfa->is_value = true;
    if (dwarf_frame_cfa(row, &operations, &count) || !count)
        return false;
    return count == 1 && operations->atom == DW_OP_bregx ? set_simple(cfa, operations->number, operations->number2)
                                                         : set_expression(cfa, operations, count);
}

/* libdw makes these up for the rules that are no expressions. */
static bool read_simple(const Dwarf_Op *operations, size_t count, struct location *location)
{
    if (operations->atom == DW_OP_regx) {
        location->is_value = true;
        return set_simple(location, operations->number, 0);
    }
    return set_simple(location, FROM_CFA,
                      count > 1 && operations[1].atom == DW_OP_plus_uconst ? operations[1].number : 0);
}

static bool read_register(Dwarf_Frame *row, const struct architecture *machine, uint8_t number, struct whole_rule *rule)
{
    Dwarf_Op room[3];
    Dwarf_Op *operations;
    size_t count;
    if (dwarf_frame_register(row, number, room, &operations, &count))
        return false;
    /* libdw calls some preserved registers undefined too, so that counts only for the return address. */
    if (!count && operations && number == machine->return_address)
        rule->head.kind = RULE_OUTERMOST;
    if (!count)
        return true;

    struct location *location = &rule->saved[rule->head.saved_count];
    *location = (struct location){.is_value = operations[count - 1].atom == DW_OP_stack_value, .target = number};
    count -= location->is_value;
    if (operations == room ? !read_simple(operations, count, location) : !set_expression(location, operations, count))
        return false;
    rule->head.saved_count +=
        !(number == machine->stack_pointer && location->base == FROM_CFA && location->is_value && !location->offset);
    /* On arm64, a function that saves the frame pointer also sets it. */
    rule->head.keeps_frame_pointer |= number == machine->frame_pointer && machine->elf_machine == EM_AARCH64;
    return true;
}

void find_rule(struct rule_tables *tables, const struct architecture *machine, uint64_t address,
               struct whole_rule *rule)
{
    Dwarf_Frame *row = NULL;
    if (dwarf_cfi_addrframe(tables->eh_frame, address, &row) && dwarf_cfi_addrframe(debug_frame(tables), address, &row))
        return;
    struct rule *head = &rule->head;
    head->kind = RULE_TABLE;
    bool is_read = dwarf_frame_info(row, NULL, NULL, &head->is_signal_frame) == machine->return_address;
    for (uint8_t number = 0; is_read && number <= machine->return_address; number++)
        is_read = read_register(row, machine, number, rule);
    if (!is_read || (head->kind == RULE_TABLE && !read_cfa(row, &head->cfa)))
        *head = (struct rule){0};
    head->keeps_frame_pointer |=
        head->kind == RULE_TABLE && !head->cfa.operations && head->cfa.base == machine->frame_pointer;
    free(row);
}
