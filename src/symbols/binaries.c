#include "symbols/binaries.h"

#include "os/clock.h"
#include "os/files.h"

#include <stdlib.h>
#include <zlib.h>

/* Either the build ID is set, or the inode. An open file's inode cannot go to another. */
struct binary_key {
    uint64_t path_hash;
    uint64_t words[3];
};

struct known_key {
    struct binary_key key;
    struct array versions; /* of struct binary *: a file can be overwritten in place */
};

void binaries_deinit(struct binaries *binaries)
{
    for (size_t i = 0; i < binaries->all.count; i++)
        binary_free(binaries_at(binaries, i));
    TABLE_FOR_EACH (struct known_key, known, &binaries->by_key)
        array_deinit(&known->versions);
    array_deinit(&binaries->all);
    table_deinit(&binaries->by_key);
}

static bool is_vdso(const struct mapping *mapping)
{
    return strcmp(mapping->path, VDSO_NAME) == 0;
}

static struct binary_key key_of(const struct mapping *mapping, const struct build_id *id)
{
    struct binary_key key = {.path_hash = crc32_z(0, (const Bytef *)mapping->path, strlen(mapping->path))};
    if (*id->text)
        key.path_hash |= (uint64_t)build_id_to_bytes(id, (unsigned char *)key.words) << 32;
    else if (is_vdso(mapping))
        key.words[0] = mapping->start > UINT32_MAX;
    else
        memcpy(key.words, (uint64_t[]){mapping->device[0], mapping->device[1], mapping->inode}, sizeof(key.words));
    return key;
}

/* The file's times tell whether it had the same content when it was mapped. */
static bool was_mapped(const struct binary *binary, const struct mapping *mapping, uint64_t mapped_at)
{
    struct stat now;
    if (is_vdso(mapping) || fstat(binary->descriptor, &now))
        return binary->descriptor >= 0;
    if (*mapping->id.text)
        return binary_is_unchanged(binary);
    if (binary_is_unchanged(binary))
        return timespec_ns(now.st_mtim) <= mapped_at || now.st_mtime > time(NULL) + 1;
    return timespec_ns(binary->status.st_mtim) <= mapped_at && mapped_at < timespec_ns(now.st_ctim);
}

static struct binary *latest_version(const struct binaries *binaries, struct binary_key key, size_t back)
{
    const struct known_key *known = table_find(&binaries->by_key, &key);
    struct binary **version =
        known ? array_at(&known->versions, known->versions.count - 1 - back, sizeof(struct binary *)) : NULL;
    return version ? *version : NULL;
}

struct binary *binaries_find(const struct binaries *binaries, const struct mapping *mapping, uint64_t mapped_at)
{
    const struct binary_key key = key_of(mapping, &mapping->id);
    struct binary *binary;
    for (size_t back = 0; (binary = latest_version(binaries, key, back)) && !was_mapped(binary, mapping, mapped_at);)
        back++;
    return binary;
}

static bool append(struct array *list, struct binary *binary)
{
    struct binary **slot = list ? array_append(list, sizeof(struct binary *)) : NULL;
    if (slot)
        *slot = binary;
    return slot;
}

static void add_key(struct binaries *binaries, struct binary_key key, struct binary *binary)
{
    struct known_key *known = TABLE_OBTAIN(&binaries->by_key, struct known_key, &key);
    if (known && latest_version(binaries, key, 0) != binary)
        append(&known->versions, binary);
}

static struct binary *add_binary(struct binaries *binaries, const struct mapping *mapping)
{
    struct binary *binary = calloc(1, sizeof(*binary));
    if (!binary)
        return NULL;
    *binary = (struct binary){++binaries->latest_number, strdup(mapping->path), mapping->id, .descriptor = -1,
                              .debug_descriptor = -1};
    if (binary->path && append(&binaries->all, binary))
        return binary;
    binary_free(binary);
    return NULL;
}

/* /proc gives inodes and the kernel's records give build IDs, so one file comes under both keys. */
static struct binary *find_same_build(struct binaries *binaries, const struct mapping *mapping,
                                      const struct elf_file *file)
{
    struct binary *binary = *file->id.text ? latest_version(binaries, key_of(mapping, &file->id), 0) : NULL;
    struct stat status;
    if (!binary || !binary_is_unchanged(binary) || fstat(file->descriptor, &status))
        return NULL;
    if (is_same_inode(&status, &binary->status) || is_vdso(mapping))
        add_key(binaries, key_of(mapping, &mapping->id), binary);
    return binary;
}

static struct binary *open_binary(struct binaries *binaries, const struct search *search, const struct arguments *roots,
                                  const struct mapping *mapping, uint64_t mapped_at)
{
    struct elf_file file = find_binary(search, roots, mapping, mapped_at);
    struct binary *binary = find_same_build(binaries, mapping, &file);
    if (binary) {
        elf_file_close(&file);
        return binary;
    }

    /* Without an ID, a file that turns up later need not be the one that was missing. */
    const struct binary_key key = key_of(mapping, &mapping->id);
    binary = latest_version(binaries, key, 0);
    if (!binary || binary->descriptor >= 0 || (file.descriptor >= 0 && !*mapping->id.text && !is_vdso(mapping)))
        binary = add_binary(binaries, mapping);
    if (binary)
        add_key(binaries, key, binary);
    if (binary && file.descriptor >= 0) {
        struct elf_file debug_file = !file.elf || find_section(file.elf, ".debug_info", NULL)
                                         ? elf_file_open(-1)
                                         : find_debug_file_of(search, roots, mapping->path, &file);
        binary_attach(binary, &file, &debug_file);
        if (*binary->id.text)
            add_key(binaries, key_of(mapping, &binary->id), binary);
    }
    elf_file_close(&file);
    return binary;
}

struct binary *binaries_hold(struct binaries *binaries, const struct search *search, const struct relatives *relatives,
                             const struct mapping *mapping, uint64_t mapped_at)
{
    struct binary *binary = binaries_find(binaries, mapping, mapped_at);
    if (!binary) {
        struct arguments roots = {0};
        list_roots(search, relatives, &roots);
        binary = open_binary(binaries, search, &roots, mapping, mapped_at);
        arguments_deinit(&roots);
    }
    if (binary)
        binary->latest_pid = mapping->pid;
    return binary;
}

static void keep_used(struct array *list, bool frees_others)
{
    struct binary **items = list->items;
    size_t count = 0;
    for (size_t i = 0; i < list->count; i++) {
        if (items[i]->is_in_use)
            items[count++] = items[i];
        else if (frees_others)
            binary_free(items[i]);
    }
    list->count = count;
}

void binaries_sweep(struct binaries *binaries)
{
    TABLE_FOR_EACH_REMOVABLE (struct known_key, known, &binaries->by_key) {
        keep_used(&known->versions, false);
        if (known->versions.count)
            continue;
        const struct binary_key key = known->key;
        array_deinit(&known->versions);
        table_remove(&binaries->by_key, &key);
    }
    keep_used(&binaries->all, true);
    for (size_t i = 0; i < binaries->all.count; i++)
        binaries_at(binaries, i)->is_in_use = false;
}
