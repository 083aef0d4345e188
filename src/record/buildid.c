#include "record/buildid.h"

#include <elf.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Bounds the time that a damaged file can take. */
#define MAX_NOTES_SIZE 65536

static bool read_at(int descriptor, void *bytes, size_t size, uint64_t offset)
{
    return offset <= INT64_MAX && pread(descriptor, bytes, size, (off_t)offset) == (ssize_t)size;
}

static uint64_t round_up(uint64_t size, uint64_t alignment)
{
    return (size + alignment - 1) / alignment * alignment;
}

void build_id_from_bytes(struct build_id *id, const unsigned char *bytes, size_t size)
{
    *id = (struct build_id){""};
    for (size_t i = 0; i < size && i < sizeof(id->text) / 2; i++)
        snprintf(id->text + 2 * i, 3, "%02x", bytes[i]);
}

size_t build_id_to_bytes(const struct build_id *id, unsigned char bytes[static 20])
{
    size_t size = strlen(id->text) / 2;
    for (size_t i = 0; i < size; i++)
        bytes[i] = (unsigned char)strtoul((char[]){id->text[2 * i], id->text[2 * i + 1], '\0'}, NULL, 16);
    return size;
}

static void search_notes(int descriptor, const Elf64_Phdr *segment, struct build_id *id)
{
    const uint64_t alignment = segment->p_align == 8 ? 8 : 4;
    struct {
        Elf64_Nhdr header;
        char name[sizeof(ELF_NOTE_GNU)];
    } note;
    for (uint64_t at = 0; at < segment->p_filesz && at < MAX_NOTES_SIZE &&
                          read_at(descriptor, &note, sizeof(note), segment->p_offset + at);) {
        unsigned char bytes[sizeof(id->text) / 2];
        size_t size = note.header.n_descsz;
        at = round_up(at + sizeof(note.header) + note.header.n_namesz, alignment);
        if (note.header.n_type == NT_GNU_BUILD_ID && note.header.n_namesz == sizeof(note.name) &&
            memcmp(note.name, ELF_NOTE_GNU, sizeof(note.name)) == 0 && size <= sizeof(bytes) &&
            read_at(descriptor, bytes, size, segment->p_offset + at)) {
            build_id_from_bytes(id, bytes, size);
            return;
        }
        at = round_up(at + size, alignment);
    }
}

static bool read_segment(int descriptor, bool is_wide, uint64_t table, size_t index, Elf64_Phdr *segment)
{
    if (is_wide)
        return read_at(descriptor, segment, sizeof(*segment), table + index * sizeof(*segment));
    Elf32_Phdr narrow;
    if (!read_at(descriptor, &narrow, sizeof(narrow), table + index * sizeof(narrow)))
        return false;
    *segment = (Elf64_Phdr){
        .p_type = narrow.p_type, .p_offset = narrow.p_offset, .p_filesz = narrow.p_filesz, .p_align = narrow.p_align};
    return true;
}

bool read_build_id(int descriptor, struct build_id *id)
{
    *id = (struct build_id){""};
    union {
        Elf64_Ehdr wide;
        Elf32_Ehdr narrow;
    } header;
    if (!read_at(descriptor, &header, sizeof(header), 0) || memcmp(header.wide.e_ident, ELFMAG, SELFMAG) != 0)
        return false;
    bool is_wide = header.wide.e_ident[EI_CLASS] == ELFCLASS64;
    uint64_t table = is_wide ? header.wide.e_phoff : header.narrow.e_phoff;
    size_t count = is_wide ? header.wide.e_phnum : header.narrow.e_phnum;
    Elf64_Phdr segment;
    for (size_t i = 0; !*id->text && i < count && read_segment(descriptor, is_wide, table, i, &segment); i++) {
        if (segment.p_type == PT_NOTE)
            search_notes(descriptor, &segment, id);
    }
    return true;
}

struct build_id kernel_build_id(void)
{
    struct build_id id = {""};
    int notes = open("/sys/kernel/notes", O_RDONLY | O_CLOEXEC);
    if (notes >= 0) {
        search_notes(notes, &(Elf64_Phdr){.p_filesz = MAX_NOTES_SIZE}, &id);
        close(notes);
    }
    return id;
}
