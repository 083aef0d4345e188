#include "symbols/elffile.h"

#include <fcntl.h>
#include <unistd.h>
#include <zlib.h>

Elf *begin_elf(int descriptor)
{
    elf_version(EV_CURRENT);
    Elf *elf = descriptor < 0 ? NULL : elf_begin(descriptor, ELF_C_READ, NULL);
    if (elf_kind(elf) == ELF_K_ELF)
        return elf;
    elf_end(elf);
    return NULL;
}

struct elf_file elf_file_open(int descriptor)
{
    struct elf_file file = {descriptor, .elf = begin_elf(descriptor)};
    const void *bytes = NULL;
    ssize_t size = file.elf ? dwelf_elf_gnu_build_id(file.elf, &bytes) : 0;
    build_id_from_bytes(&file.id, bytes, size > 0 ? (size_t)size : 0);
    return file;
}

int elf_file_release(struct elf_file *file)
{
    int descriptor = file->descriptor;
    elf_end(file->elf);
    *file = (struct elf_file){.descriptor = -1};
    return descriptor;
}

void elf_file_close(struct elf_file *file)
{
    int descriptor = elf_file_release(file);
    if (descriptor >= 0)
        close(descriptor);
}

Elf_Scn *find_section(Elf *elf, const char *name, GElf_Shdr *header)
{
    size_t names;
    GElf_Shdr room;
    header = header ? header : &room;
    if (!elf || elf_getshdrstrndx(elf, &names))
        return NULL;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section)) && gelf_getshdr(section, header);) {
        const char *found = elf_strptr(elf, names, header->sh_name);
        if (found && strcmp(found, name) == 0 && header->sh_type != SHT_NOBITS)
            return section;
    }
    return NULL;
}

uint32_t checksum_of_file(int descriptor)
{
    unsigned char chunk[65536];
    uLong checksum = 0;
    ssize_t size;
    for (off_t at = 0; (size = pread(descriptor, chunk, sizeof(chunk), at)) > 0; at += size)
        checksum = crc32_z(checksum, chunk, (size_t)size);
    return (uint32_t)checksum;
}

static const void *take_padded(struct bytes *notes, uint64_t size)
{
    return bytes_take(notes, (size + 3) / 4 * 4);
}

/* That file has bare notes, which libelf does not read. */
struct build_id kernel_build_id(void)
{
    struct build_id id = {""};
    unsigned char stored[4096];
    int file = open("/sys/kernel/notes", O_RDONLY | O_CLOEXEC);
    ssize_t size = file < 0 ? 0 : read(file, stored, sizeof(stored));
    for (struct bytes notes = bytes_of(stored, size > 0 ? (size_t)size : 0); notes.left && !*id.text;) {
        Elf64_Nhdr header;
        bytes_copy(&notes, &header, sizeof(header));
        const void *name = take_padded(&notes, header.n_namesz);
        const void *content = take_padded(&notes, header.n_descsz);
        if (name && content && header.n_type == NT_GNU_BUILD_ID && header.n_namesz == sizeof(ELF_NOTE_GNU) &&
            memcmp(name, ELF_NOTE_GNU, sizeof(ELF_NOTE_GNU)) == 0)
            build_id_from_bytes(&id, content, header.n_descsz);
    }
    if (file >= 0)
        close(file);
    return id;
}
