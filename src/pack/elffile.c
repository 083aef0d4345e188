#include "pack/elffile.h"

#include <dwarf.h>
#include <string.h>
#include <unistd.h>

struct elf_file elf_file_open(int descriptor)
{
    elf_version(EV_CURRENT);
    struct elf_file file = {descriptor, .elf = descriptor < 0 ? NULL : elf_begin(descriptor, ELF_C_READ, NULL)};
    if (elf_kind(file.elf) != ELF_K_ELF) {
        elf_end(file.elf);
        file.elf = NULL;
    }
    const void *bytes = NULL;
    ssize_t size = file.elf ? dwelf_elf_gnu_build_id(file.elf, &bytes) : 0;
    build_id_from_bytes(&file.id, bytes, size > 0 ? (size_t)size : 0);
    return file;
}

void elf_file_close(struct elf_file *file)
{
    elf_end(file->elf);
    if (file->descriptor >= 0)
        close(file->descriptor);
    *file = (struct elf_file){.descriptor = -1};
}

bool elf_file_has_section(const struct elf_file *file, const char *name)
{
    size_t names;
    GElf_Shdr header;
    if (elf_getshdrstrndx(file->elf, &names))
        return false;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section)) && gelf_getshdr(section, &header);) {
        const char *found = elf_strptr(file->elf, names, header.sh_name);
        if (found && strcmp(found, name) == 0 && header.sh_type != SHT_NOBITS)
            return true;
    }
    return false;
}

static const char *text_of(Dwarf_Die *unit, unsigned name)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr(unit, name, &attribute));
}

void elf_file_find_links(const struct elf_file *file, struct dwarf_links *links)
{
    /* Split DWARF always has that section, and reading all units is slow. */
    bool may_be_split = elf_file_has_section(file, ".debug_addr");
    Dwarf *dwarf = may_be_split || elf_file_has_section(file, ".gnu_debugaltlink")
                       ? dwarf_begin_elf(file->elf, DWARF_C_READ, NULL)
                       : NULL;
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
