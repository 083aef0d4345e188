#include "symbols/search.h"

#include "os/clock.h"
#include "symbols/vdso.h"

#include <limits.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>

#define SYSTEM_DEBUG_FOLDER "/usr/lib/debug"
#define DELETED " (deleted)"

void list_roots(const struct search *search, const struct relatives *relatives, struct arguments *roots)
{
    if (search->sysroot)
        arguments_add(roots, "%s", search->sysroot);
    for (size_t i = 0; i < relatives->count; i++) {
        struct running_process process;
        if (find_running_process(relatives->pids[i], search->recording_end, &process) && *process.root)
            arguments_add(roots, "%s", process.root);
    }
    arguments_add(roots, "%s", "");
}

static int open_cached(const char *folder, const struct build_id *id, const char *ending)
{
    return open_below("", "%s/.build-id/%.2s/%s%s", folder, id->text, id->text + 2, ending);
}

/* Binaries */

struct wanted_binary {
    const struct mapping *mapping;
    uint64_t mapped_at;
    const struct recorded_binary *recorded;
    struct elf_file found;
};

enum trust {
    CHECK_ALL,
    IS_MAPPED_FILE,
    IS_USERS_COPY,
};

static bool is_mapped_inode(int descriptor, const struct stat *status, const struct mapping *mapping)
{
    struct statfs system;
    /* These give stat() another device than they give the list of mappings. */
    return status->st_ino == mapping->inode &&
           (status->st_dev == makedev(mapping->device[0], mapping->device[1]) ||
            (!fstatfs(descriptor, &system) &&
             (system.f_type == OVERLAYFS_SUPER_MAGIC || (uint32_t)system.f_type == BTRFS_SUPER_MAGIC)));
}

static bool is_wanted(const struct wanted_binary *wanted, const struct elf_file *file, enum trust trust)
{
    const struct mapping *mapping = wanted->mapping;
    if (*mapping->id.text)
        return is_same_build(&file->id, &mapping->id);
    if (wanted->recorded)
        return recorded_binary_is(wanted->recorded, file->descriptor);
    struct stat status;
    if (trust == IS_USERS_COPY || fstat(file->descriptor, &status))
        return file->elf;
    /* A time in the future is that of a wrong clock, and not of a change. */
    uint64_t changed_at = timespec_ns(status.st_mtim);
    return (changed_at <= wanted->mapped_at || status.st_mtime > time(NULL) + 1) &&
           (trust == IS_MAPPED_FILE || !mapping->inode || is_mapped_inode(file->descriptor, &status, mapping));
}

static bool take_binary(struct wanted_binary *wanted, int descriptor, enum trust trust)
{
    wanted->found = elf_file_open(descriptor);
    if (descriptor >= 0 && is_wanted(wanted, &wanted->found, trust))
        return true;
    elf_file_close(&wanted->found);
    return false;
}

static bool take_cached(const struct search *search, struct wanted_binary *wanted, const char *ending)
{
    ARGUMENTS_FOR_EACH (folder, &search->debug_folders) {
        if (*wanted->mapping->id.text &&
            take_binary(wanted, open_cached(*folder, &wanted->mapping->id, ending), CHECK_ALL))
            return true;
    }
    return false;
}

static void find_vdso(const struct search *search, struct wanted_binary *wanted)
{
    const struct mapping *mapping = wanted->mapping;
    if (!take_cached(search, wanted, "/vdso") && (*mapping->id.text || !search->is_of_other_kernel))
        take_binary(wanted, mapping->start > UINT32_MAX ? open_own_vdso() : open_vdso_of(mapping), IS_USERS_COPY);
}

struct elf_file find_binary(const struct search *search, const struct arguments *roots, const struct mapping *mapping,
                            uint64_t mapped_at)
{
    struct wanted_binary wanted = {mapping, mapped_at, .found.descriptor = -1};
    if (search->names && !*mapping->id.text)
        wanted.recorded = recorded_binary_of(search->names, NULL, 0, mapping->generation);
    if (strcmp(mapping->path, VDSO_NAME) == 0) {
        find_vdso(search, &wanted);
        return wanted.found;
    }
    if (!search->is_of_other_kernel &&
        take_binary(&wanted, open_mapped_file(mapping), search->recording_end ? CHECK_ALL : IS_MAPPED_FILE))
        return wanted.found;

    int length = (int)strlen(mapping->path);
    if (length > (int)strlen(DELETED) && strcmp(mapping->path + length - strlen(DELETED), DELETED) == 0)
        length -= (int)strlen(DELETED);
    ARGUMENTS_FOR_EACH (root, roots) {
        bool is_sysroot = search->sysroot && root == arguments_vector(roots);
        if (take_binary(&wanted, open_below(*root, "%.*s", length, mapping->path),
                        is_sysroot ? IS_USERS_COPY : CHECK_ALL))
            return wanted.found;
    }
    take_cached(search, &wanted, "/elf");
    return wanted.found;
}

/* Debug files */

static void offer(struct elf_file *found, int descriptor, const struct debug_link *link)
{
    struct elf_file file = elf_file_open(descriptor);
    if (!found->elf && file.elf && is_same_build(&file.id, &link->id) &&
        (*link->id.text || checksum_of_file(descriptor) == link->checksum))
        *found = file;
    else
        elf_file_close(&file);
}

struct elf_file find_debug_file(const struct search *search, const struct arguments *roots,
                                const struct debug_link *link)
{
    struct elf_file found = {.descriptor = -1};
    const char *id = link->id.text;
    const char *name = link->name;
    ARGUMENTS_FOR_EACH (folder, &search->debug_folders) {
        offer(&found, *id ? open_cached(*folder, &link->id, ".debug") : -1, link);
        offer(&found, *id ? open_cached(*folder, &link->id, "/debug") : -1, link);
        offer(&found, name ? open_below("", "%s/%s", *folder, basename(name)) : -1, link);
    }
    ARGUMENTS_FOR_EACH (root, roots) {
        offer(&found, *id ? open_below(*root, SYSTEM_DEBUG_FOLDER "/.build-id/%.2s/%s.debug", id, id + 2) : -1, link);
        if (!name || found.elf)
            continue;
        offer(&found, open_below(*root, "%s/.debug/%s", link->folder, name), link);
        offer(&found, open_below(*root, SYSTEM_DEBUG_FOLDER "%s/%s", link->folder, name), link);
        offer(&found, open_below(*root, "%s/%s", *name == '/' ? "" : link->folder, name), link);
    }
    return found;
}

struct elf_file find_debug_file_of(const struct search *search, const struct arguments *roots, const char *path,
                                   const struct elf_file *binary)
{
    char folder[PATH_MAX];
    char usual_name[NAME_MAX + sizeof(".debug")];
    snprintf(folder, sizeof(folder), "%.*s", (int)(basename(path) - path - 1), path);
    snprintf(usual_name, sizeof(usual_name), "%.255s.debug", basename(path));
    struct debug_link link = {folder, .id = binary->id};
    const char *name = dwelf_elf_gnu_debuglink(binary->elf, &link.checksum);
    /* The name is the binary's to choose, and must not lead into our own root. */
    link.name = name ? basename(name) : usual_name;
    return *path == '/' && (name || *binary->id.text) ? find_debug_file(search, roots, &link)
                                                      : (struct elf_file){.descriptor = -1};
}
