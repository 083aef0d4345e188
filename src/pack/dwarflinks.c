#include "pack/dwarflinks.h"

#include "symbols/elffile.h"

#include <dwarf.h>

static const char *text_of(Dwarf_Die *unit, unsigned name)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr(unit, name, &attribute));
}

void find_dwarf_links(Elf *elf, struct dwarf_links *links)
{
    /* Split DWARF always has that section, and reading all units is slow. */
    bool may_be_split = find_section(elf, ".debug_addr", NULL);
    Dwarf *dwarf =
        may_be_split || find_section(elf, ".gnu_debugaltlink", NULL) ? dwarf_begin_elf(elf, DWARF_C_READ, NULL) : NULL;
    const char *name;
    const void *bytes;
    ssize_t size = dwarf ? dwelf_dwarf_gnu_debugaltlink(dwarf, &name, &bytes) : 0;
    if (size > 0) {
        arguments_add(&links->shared_name, "%s", name);
        build_id_from_bytes(&links->shared_id, bytes, (size_t)size);
    }
    Dwarf_Die unit;
    uint8_t type;
    for (Dwarf_CU *each = NULL;
         dwarf && may_be_split && !dwarf_get_units(dwarf, each, &each, NULL, &type, &unit, NULL);) {
        const char *folder = type == DW_UT_skeleton ? text_of(&unit, DW_AT_comp_dir) : NULL;
        name = type == DW_UT_skeleton
                   ? text_of(&unit, dwarf_hasattr(&unit, DW_AT_dwo_name) ? DW_AT_dwo_name : DW_AT_GNU_dwo_name)
                   : NULL;
        if (name)
            arguments_add_all(&links->units, (char *[]){(char *)(folder ? folder : ""), (char *)name, NULL});
    }
    dwarf_end(dwarf);
}

void dwarf_links_deinit(struct dwarf_links *links)
{
    arguments_deinit(&links->shared_name);
    arguments_deinit(&links->units);
}
