#include "record/vdso.h"

#include <link.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>

int open_own_vdso(void)
{
    const ElfW(Ehdr) *image = (const ElfW(Ehdr) *)getauxval(AT_SYSINFO_EHDR); /* NOLINT(performance-no-int-to-ptr) */
    int copy = image ? memfd_create("vdso", MFD_CLOEXEC) : -1;
    /* The table of sections comes last. */
    if (copy < 0 || write(copy, image, image->e_shoff + (size_t)image->e_shnum * image->e_shentsize) > 0)
        return copy;
    close(copy);
    return -1;
}

struct build_id own_vdso_id(void)
{
    struct build_id id = {""};
    int copy = open_own_vdso();
    if (copy >= 0) {
        read_build_id(copy, &id);
        close(copy);
    }
    return id;
}
