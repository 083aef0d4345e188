#include "symbols/vdso.h"

#include "os/files.h"
#include "symbols/places.h"

#include <link.h>
#include <sys/auxv.h>

#define MAX_VDSO_SIZE 65536

int open_own_vdso(void)
{
    const ElfW(Ehdr) *image = (const ElfW(Ehdr) *)getauxval(AT_SYSINFO_EHDR); /* NOLINT(performance-no-int-to-ptr) */
    /* The table of sections comes last. */
    return image ? file_of_bytes(image, image->e_shoff + (size_t)image->e_shnum * image->e_shentsize) : -1;
}

struct vdso_search {
    uint64_t start;
    bool is_there;
};

static void look_for_vdso(void *context, const struct mapping *mapping)
{
    struct vdso_search *search = context;
    search->is_there |= mapping->start == search->start && strcmp(mapping->path, VDSO_NAME) == 0;
}

int open_vdso_of(const struct mapping *mapping)
{
    unsigned char image[MAX_VDSO_SIZE];
    uint64_t size = mapping->end - mapping->start;
    if (size > sizeof(image) || !read_memory_of(mapping->pid, image, size, mapping->start))
        return -1;
    /* After an exec, anything can be at that address. */
    struct vdso_search search = {mapping->start, false};
    list_mappings(mapping->pid, mapping->pid, look_for_vdso, &search);
    return search.is_there ? file_of_bytes(image, size) : -1;
}
