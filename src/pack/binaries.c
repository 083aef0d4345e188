#include "pack/binaries.h"

#include "pack/dwarflinks.h"

#include <fnmatch.h>
#include <limits.h>

struct gathered_binary {
    struct gathering *gathering;
    const struct binary *binary;
    char folder[PATH_MAX];
    struct arguments roots;
};

/* The parser looks for files by their ID, or else by the recorded path. */
static bool add(const struct gathered_binary *gathered, int descriptor, const struct build_id *id, const char *name)
{
    char packed[PATH_MAX];
    int length =
        *id->text ? snprintf(packed, sizeof(packed), PACK_BY_ID "/.build-id/%.2s/%s/%s", id->text, id->text + 2, name)
                  : snprintf(packed, sizeof(packed), PACK_BY_PATH "%s/%s", gathered->folder, name);
    return length < PATH_MAX && pack_archive_add_file(gathered->gathering->pack, packed, descriptor);
}

static struct elf_file find_split_unit(const struct gathered_binary *gathered, const char *build_folder,
                                       const char *name)
{
    ARGUMENTS_FOR_EACH (root, &gathered->roots) {
        for (int attempt = 0; attempt < 2; attempt++) {
            struct elf_file file =
                elf_file_open(open_below(*root, "%s/%s", attempt ? build_folder : gathered->folder, name));
            if (file.elf && !*file.id.text)
                return file;
            elf_file_close(&file);
        }
    }
    return elf_file_open(-1);
}

/* libdw looks for these beside the file that names them. */
static void add_split_units(const struct gathered_binary *gathered, const struct arguments *units)
{
    struct gathering *gathering = gathered->gathering;
    size_t missing_count = 0;
    for (char *const *unit = arguments_vector(units); *unit; unit += 2) {
        struct elf_file found = is_safe_name(unit[1]) ? find_split_unit(gathered, unit[0], unit[1]) : elf_file_open(-1);
        missing_count += !found.elf;
        gathering->debug_file_count += found.elf && add(gathered, found.descriptor, &gathered->binary->id, unit[1]);
        elf_file_close(&found);
    }
    if (missing_count)
        arguments_add(&gathering->missing, "%s: %zu of its .dwo files, so no inlined functions there",
                      gathered->binary->path, missing_count);
}

static void add_linked_files(const struct gathered_binary *gathered, Elf *elf)
{
    struct gathering *gathering = gathered->gathering;
    struct dwarf_links links = {0};
    find_dwarf_links(elf, &links);
    if (*links.shared_id.text) {
        const struct debug_link link = {gathered->folder, *arguments_vector(&links.shared_name), .id = links.shared_id};
        struct elf_file shared = find_debug_file(&gathering->processes->search, &gathered->roots, &link);
        if (shared.elf)
            gathering->debug_file_count += add(gathered, shared.descriptor, &link.id, "debug");
        else
            arguments_add(&gathering->missing, "%s: its shared debug file %s", gathered->binary->path, link.name);
        elf_file_close(&shared);
    }
    add_split_units(gathered, &links.units);
    dwarf_links_deinit(&links);
}

static void add_debug_files(const struct gathered_binary *gathered)
{
    struct gathering *gathering = gathered->gathering;
    const struct binary *binary = gathered->binary;
    Elf *elf = begin_elf(binary->descriptor);
    Elf *debug_file = begin_elf(binary->debug_descriptor);
    const char *link = debug_file && !*binary->id.text ? dwelf_elf_gnu_debuglink(elf, &(GElf_Word){0}) : NULL;
    if (debug_file)
        gathering->debug_file_count +=
            add(gathered, binary->debug_descriptor, &binary->id, link ? basename(link) : "debug");
    else if (!find_section(elf, ".symtab", NULL) && !find_section(elf, ".debug_info", NULL) && !gathering->has_names)
        arguments_add(&gathering->missing, "%s: its debug file, so only exported functions have names", binary->path);
    add_linked_files(gathered, debug_file ? debug_file : elf);
    elf_end(debug_file);
    elf_end(elf);
}

static void note_missing(struct gathering *gathering, const struct binary *binary)
{
    const char *effect = gathering->has_names ? "; its functions keep their names" : "";
    if (fnmatch("*/jit-*.dump", binary->path, 0) == 0)
        arguments_add(&gathering->missing, "%s: its functions; run perf inject --jit, and pack its output",
                      binary->path);
    else if (binary->descriptor < 0 && *binary->id.text)
        arguments_add(&gathering->missing, "%s: the binary, with build ID %s%s", binary->path, binary->id.text, effect);
    else if (binary->descriptor < 0 && strncmp(binary->path, "/memfd:", strlen("/memfd:")) != 0)
        arguments_add(&gathering->missing, "%s: the binary, which has no build ID and is gone or has been replaced%s",
                      binary->path, effect);
}

void gather_binary(struct gathering *gathering, const struct binary *binary)
{
    if (!binary->segments.count) {
        note_missing(gathering, binary);
        return;
    }
    const bool is_vdso = strcmp(binary->path, VDSO_NAME) == 0;
    const char *name = basename(binary->path);
    struct gathered_binary gathered = {gathering, .binary = binary};
    snprintf(gathered.folder, sizeof(gathered.folder), "%.*s", is_vdso ? 0 : (int)(name - binary->path - 1),
             binary->path);
    const struct relatives relatives = processes_relatives(gathering->processes, binary->latest_pid);
    list_roots(&gathering->processes->search, &relatives, &gathered.roots);
    if (add(&gathered, binary->descriptor, &binary->id, !*binary->id.text ? name : is_vdso ? "vdso" : "elf")) {
        gathering->binary_count++;
        if (!is_vdso)
            add_debug_files(&gathered);
    }
    arguments_deinit(&gathered.roots);
}

void gather_jit_map(struct gathering *gathering, const struct process *process)
{
    if (!process->has_generated_code)
        return;
    int32_t pid = (int32_t)process->pid;
    char name[64];
    snprintf(name, sizeof(name), PACK_JIT_MAPS "/perf-%d.map", pid);
    const struct jit_map *map = processes_jit_map(gathering->processes, pid);
    if (map && map->file >= 0) {
        gathering->jit_map_count += pack_archive_add_file(gathering->pack, name, map->file);
        return;
    }
    if (!gathering->has_names)
        arguments_add(&gathering->missing, "process %d: a perf-%d.map for the code that it has generated", pid, pid);
    /* Otherwise the parser would take that of the reader's own process with this id. */
    pack_archive_add_text(gathering->pack, name, "", 0);
}
