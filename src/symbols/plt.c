#include "symbols/plt.h"

#include "symbols/sorted.h"

#define ENTRY_SIZE 16

struct slot {
    uint64_t address;
    uint32_t name;
};

static Elf_Data *data_of(Elf *elf, const char *name, GElf_Shdr *header)
{
    Elf_Scn *section = find_section(elf, name, header);
    return section && header->sh_size <= MAX_TABLE_SIZE ? elf_getdata(section, NULL) : NULL;
}

static void add_slots(Elf *elf, const char *section, struct array *slots)
{
    GElf_Shdr header;
    Elf_Data *symbols = data_of(elf, ".dynsym", &header);
    Elf_Data *relocations = symbols ? data_of(elf, section, &header) : NULL;
    GElf_Rela relocation;
    for (int i = 0; relocations && gelf_getrela(relocations, i, &relocation); i++) {
        GElf_Sym symbol;
        struct slot *slot = gelf_getsym(symbols, (int)GELF_R_SYM(relocation.r_info), &symbol) && symbol.st_name
                                ? array_append(slots, sizeof(*slot))
                                : NULL;
        if (slot)
            *slot = (struct slot){relocation.r_offset, symbol.st_name};
    }
}

/* endbr64 and the prefix bnd are optional, and then comes jmp *DISTANCE(%rip). 0 if it is no such code. */
static uint64_t slot_of_x86(struct bytes code, uint64_t address)
{
    const size_t size = code.left;
    uint8_t byte = bytes_u8(&code);
    if (byte == 0xf3 && bytes_take(&code, 3))
        byte = bytes_u8(&code);
    byte = byte == 0xf2 ? bytes_u8(&code) : byte;
    if (byte != 0xff || bytes_u8(&code) != 0x25)
        return 0;
    int32_t distance = (int32_t)bytes_u32(&code);
    return address + (size - code.left) + (uint64_t)(int64_t)distance;
}

/* adrp x16, PAGE; ldr x17, [x16, OFFSET] */
static uint64_t slot_of_arm64(struct bytes code, uint64_t address)
{
    uint32_t adrp = bytes_u32(&code);
    uint32_t load = bytes_u32(&code);
    if ((adrp & 0x9f00001f) != 0x90000010 || (load & 0xffc003ff) != 0xf9400211)
        return 0;
    uint64_t pages = (uint64_t)(adrp >> 5 & 0x7ffff) << 2 | (adrp >> 29 & 3);
    pages -= (pages & 1U << 20) << 1;
    return ((address >> 12) + pages) * 4096 + (load >> 10 & 0xfff) * WORD_SIZE;
}

void list_plt_entries(Elf *elf, plt_visitor *visit, void *context)
{
    GElf_Ehdr file;
    if (!gelf_getehdr(elf, &file) || (file.e_machine != EM_X86_64 && file.e_machine != EM_AARCH64))
        return;
    struct array slots = {0};
    add_slots(elf, ".rela.plt", &slots);
    if (find_section(elf, ".plt.got", NULL))
        add_slots(elf, ".rela.dyn", &slots);
    array_sort(&slots, sizeof(struct slot), compare_keys);

    static const char *const sections[] = {".plt", ".plt.sec", ".plt.got"};
    for (size_t i = 0; i < sizeof(sections) / sizeof(*sections); i++) {
        GElf_Shdr header;
        const Elf_Data *data = data_of(elf, sections[i], &header);
        const size_t size = data && header.sh_entsize == ENTRY_SIZE / 2 ? ENTRY_SIZE / 2 : ENTRY_SIZE;
        struct bytes code = data && data->d_buf ? bytes_of(data->d_buf, data->d_size) : bytes_of(NULL, 0);
        for (uint64_t address = data ? header.sh_addr : 0; code.left >= size; address += size) {
            uint64_t target =
                (file.e_machine == EM_X86_64 ? slot_of_x86 : slot_of_arm64)(bytes_take_part(&code, size), address);
            const struct slot *slot =
                array_at(&slots, array_count_up_to(&slots, sizeof(*slot), target) - 1, sizeof(*slot));
            if (slot && slot->address == target && !visit(context, address, size, slot->name))
                break;
        }
    }
    array_deinit(&slots);
}
