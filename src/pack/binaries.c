#include "pack/binaries.h"

#include "symbols/elffile.h"
#include "symbols/places.h"
#include "symbols/vdso.h"

#include <fnmatch.h>
#include <limits.h>
#include <stdarg.h>
#include <sys/stat.h>
#include <unistd.h>

#define DELETED " (deleted)"
#define MAX_PROCESS_ROOTS 8
#define SYSTEM_DEBUG_FOLDER "/usr/lib/debug"

/* For one binary */
struct search {
    struct gathering *gathering;
    const struct needed_binary *binary;
    char path[PATH_MAX];
    char folder[PATH_MAX];
    struct arguments roots; /* the likeliest first */
};

static void find_roots(struct search *search)
{
    size_t count = 0;
    if (search->gathering->sysroot)
        arguments_add(&search->roots, "%s", search->gathering->sysroot);
    ARRAY_FOR_EACH (const int32_t, pid, &search->binary->pids) {
        struct process_root root;
        if (count < MAX_PROCESS_ROOTS && find_process_root(*pid, search->gathering->recording_end, &root) && ++count)
            arguments_add(&search->roots, "%s", root.path);
    }
    arguments_add(&search->roots, "%s", "");
}

/* Keeps the file if none has been found yet, and it has that ID. */
static void offer(struct elf_file *found, int descriptor, const struct build_id *id)
{
    struct elf_file file = elf_file_open(descriptor);
    if (!found->elf && file.elf && strcmp(file.id.text, id->text) == 0)
        *found = file;
    else
        elf_file_close(&file);
}

static void offer_cached(const struct search *search, struct elf_file *found, const struct build_id *id,
                         const char *ending)
{
    ARGUMENTS_FOR_EACH (folder, &search->gathering->debug_folders)
        offer(found, open_below("", "%s/.build-id/%.2s/%s%s", *folder, id->text, id->text + 2, ending), id);
}

static struct elf_file find_by_id(const struct search *search)
{
    const struct build_id *id = &search->binary->id;
    struct elf_file found = {.descriptor = -1};
    bool is_vdso = strcmp(search->path, VDSO_NAME) == 0;
    offer_cached(search, &found, id, is_vdso ? "/vdso" : "/elf");
    if (is_vdso)
        offer(&found, open_own_vdso(), id);
    ARGUMENTS_FOR_EACH (root, &search->roots)
        offer(&found, is_vdso ? -1 : open_below(*root, "%s", search->path), id);
    return found;
}

/* Without an ID, only the inode tells that it is the same file. The user vouches for a sysroot. */
static struct elf_file find_by_inode(const struct search *search)
{
    ARGUMENTS_FOR_EACH (root, &search->roots) {
        struct elf_file file = elf_file_open(open_below(*root, "%s", search->path));
        struct stat status;
        bool is_sysroot = search->gathering->sysroot && root == arguments_vector(&search->roots);
        bool is_same = file.descriptor >= 0 && !fstat(file.descriptor, &status) &&
                       (!search->binary->inode || status.st_ino == search->binary->inode);
        if (is_same || (is_sysroot && file.elf))
            return file;
        elf_file_close(&file);
    }
    return (struct elf_file){.descriptor = -1};
}

/* The parser looks for files by their ID, or else by the recorded path. */
static bool add(const struct search *search, const struct elf_file *file, const struct build_id *id, const char *name)
{
    char packed[PATH_MAX];
    int length =
        *id->text ? snprintf(packed, sizeof(packed), PACK_BY_ID "/.build-id/%.2s/%s/%s", id->text, id->text + 2, name)
                  : snprintf(packed, sizeof(packed), PACK_BY_PATH "%s/%s", search->folder, name);
    return length < PATH_MAX && pack_archive_add_file(search->gathering->pack, packed, file->descriptor);
}

/* `id` may be empty if there is a link, and `link` NULL if there is an ID. */
static struct elf_file find_debug_file(const struct search *search, const struct build_id *id, const char *link)
{
    struct elf_file found = {.descriptor = -1};
    if (*id->text) {
        offer_cached(search, &found, id, ".debug");
        offer_cached(search, &found, id, "/debug");
    }
    ARGUMENTS_FOR_EACH (root, &search->roots) {
        if (*id->text)
            offer(&found, open_below(*root, SYSTEM_DEBUG_FOLDER "/.build-id/%.2s/%s.debug", id->text, id->text + 2),
                  id);
        if (!link)
            continue;
        offer(&found, open_below(*root, "%s/.debug/%s", search->folder, link), id);
        offer(&found, open_below(*root, SYSTEM_DEBUG_FOLDER "%s/%s", search->folder, link), id);
        offer(&found, open_below(*root, "%s/%s", *link == '/' ? "" : search->folder, link), id);
    }
    ARGUMENTS_FOR_EACH (folder, &search->gathering->debug_folders)
        offer(&found, link ? open_below("", "%s/%s", *folder, basename(link)) : -1, id);
    return found;
}

/* libdw looks for these beside the file that names them. */
static void add_split_units(const struct search *search, const struct arguments *units)
{
    struct gathering *gathering = search->gathering;
    size_t missing_count = 0;
    for (char *const *unit = arguments_vector(units); *unit; unit += 2) {
        struct elf_file found = {.descriptor = -1};
        ARGUMENTS_FOR_EACH (root, &search->roots) {
            offer(&found, open_below(*root, "%s/%s", search->folder, unit[1]), &(struct build_id){""});
            offer(&found, open_below(*root, "%s/%s", unit[0], unit[1]), &(struct build_id){""});
        }
        missing_count += !found.elf || !is_safe_name(unit[1]);
        gathering->debug_file_count +=
            found.elf && is_safe_name(unit[1]) && add(search, &found, &search->binary->id, unit[1]);
        elf_file_close(&found);
    }
    if (missing_count)
        arguments_add(&gathering->missing, "%s: %zu of its .dwo files, so no inlined functions there", search->path,
                      missing_count);
}

static void add_linked_files(const struct search *search, const struct elf_file *file)
{
    struct dwarf_links links = {0};
    elf_file_find_links(file, &links);
    if (*links.shared_id.text) {
        struct elf_file shared = find_debug_file(search, &links.shared_id, *arguments_vector(&links.shared_name));
        if (shared.elf)
            search->gathering->debug_file_count += add(search, &shared, &links.shared_id, "debug");
        else
            arguments_add(&search->gathering->missing, "%s: its shared debug file %s", search->path,
                          *arguments_vector(&links.shared_name));
        elf_file_close(&shared);
    }
    add_split_units(search, &links.units);
    dwarf_links_deinit(&links);
}

static void add_debug_files(const struct search *search, const struct elf_file *binary)
{
    if (elf_file_has_section(binary, ".debug_info")) {
        add_linked_files(search, binary);
        return;
    }
    const char *link = dwelf_elf_gnu_debuglink(binary->elf, &(GElf_Word){0});
    bool can_be_found = link || *binary->id.text;
    char usual_link[NAME_MAX + 8];
    snprintf(usual_link, sizeof(usual_link), "%.255s.debug", basename(search->path));
    link = link ? link : usual_link;
    struct elf_file file =
        can_be_found ? find_debug_file(search, &binary->id, link) : (struct elf_file){.descriptor = -1};
    if (file.elf) {
        search->gathering->debug_file_count +=
            add(search, &file, &binary->id, *binary->id.text ? "debug" : basename(link));
        add_linked_files(search, &file);
    } else if (!elf_file_has_section(binary, ".symtab")) {
        arguments_add(&search->gathering->missing, "%s: its debug file, so only exported functions have names",
                      search->path);
    }
    elf_file_close(&file);
}

static void add_binary(struct search *search)
{
    const struct needed_binary *binary = search->binary;
    struct gathering *gathering = search->gathering;
    bool is_vdso = strcmp(search->path, VDSO_NAME) == 0;
    struct elf_file file = *binary->id.text ? find_by_id(search)
                           : is_vdso        ? elf_file_open(gathering->is_from_running_kernel ? open_own_vdso() : -1)
                                            : find_by_inode(search);
    if (file.elf && add(search, &file, &binary->id,
                        !*binary->id.text ? basename(search->path)
                        : is_vdso         ? "vdso"
                                          : "elf")) {
        gathering->binary_count++;
        if (!is_vdso)
            add_debug_files(search, &file);
    } else if (fnmatch("*/jit-*.dump", search->path, 0) == 0) {
        arguments_add(&gathering->missing, "%s: its functions; run perf inject --jit, and pack its output",
                      search->path);
    } else if (file.descriptor < 0 && *binary->id.text) {
        arguments_add(&gathering->missing, "%s: the binary, with build ID %s", search->path, binary->id.text);
    } else if (file.descriptor < 0) {
        arguments_add(&gathering->missing, "%s: the binary, which has no build ID and is gone or has been replaced",
                      search->path);
    }
    elf_file_close(&file);
}

void gather_binary(struct gathering *gathering, const struct needed_binary *binary)
{
    struct search search = {gathering, .binary = binary};
    size_t length = strlen(binary->path);
    if (*binary->id.text && length > strlen(DELETED) && strcmp(binary->path + length - strlen(DELETED), DELETED) == 0)
        length -= strlen(DELETED);
    snprintf(search.path, sizeof(search.path), "%.*s", (int)length, binary->path);
    const char *slash = strrchr(search.path, '/');
    snprintf(search.folder, sizeof(search.folder), "%.*s", slash ? (int)(slash - search.path) : 0, search.path);
    find_roots(&search);
    add_binary(&search);
    arguments_deinit(&search.roots);
}

void gather_jit_map(struct gathering *gathering, const struct needed_process *process)
{
    if (!process->has_generated_code)
        return;
    int32_t pid = (int32_t)process->pid;
    char name[64];
    snprintf(name, sizeof(name), PACK_JIT_MAPS "/perf-%d.map", pid);
    int map = open_jit_map(pid, gathering->recording_end);
    if (map >= 0) {
        gathering->jit_map_count += pack_archive_add_file(gathering->pack, name, map);
        close(map);
        return;
    }
    arguments_add(&gathering->missing, "process %d: a perf-%d.map for the code that it has generated", pid, pid);
    /* Otherwise the parser would take that of the reader's own process with this id. */
    pack_archive_add_text(gathering->pack, name, "", 0);
}
