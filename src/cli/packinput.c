#include "cli/packinput.h"

#include "cli/unpack.h"
#include "pack/layout.h"
#include "pack/seal.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool look_at_start(void *is_pack, const char *bytes, size_t size, struct failure *failure)
{
    (void)failure;
    *(bool *)is_pack = starts_as_pack(bytes, size);
    return false;
}

static bool count_bytes(void *count, const char *bytes, size_t size, struct failure *failure)
{
    (void)bytes;
    /* tar's own blocks take far less than the files may. */
    return (*(uint64_t *)count += size) >> 30 < 2 * (uint64_t)MAX_PACK_GIB ||
           fail(failure, "The pack is refused: it unpacks to more than the limit of %d GiB.", MAX_PACK_GIB);
}

/* Without a seal, there is at most the compressor's checksum. It lies behind the point where tar stops reading. */
static bool is_undamaged(int descriptor, struct failure *failure)
{
    lseek(descriptor, 0, SEEK_SET);
    return is_sealed(descriptor) ? check_seal(descriptor, failure)
                                 : unpack(descriptor, count_bytes, &(uint64_t){0}, failure);
}

bool open_if_pack(const char *path, struct unpacked *pack)
{
    /* Opening a pipe would disturb its writer, and reading can empty the files of tracefs, which have size 0. */
    const char *name = strcmp(path, "-") == 0 ? "/dev/stdin" : path;
    struct stat status;
    int descriptor =
        stat(name, &status) == 0 && S_ISREG(status.st_mode) && status.st_size ? open(name, O_RDONLY | O_CLOEXEC) : -1;
    if (descriptor < 0)
        return true;
    bool is_pack = is_sealed(descriptor);
    struct failure failure = {""};
    if (!is_pack && !is_perf_recording(descriptor))
        unpack(descriptor, look_at_start, &is_pack, &(struct failure){""});
    bool is_fit = !is_pack || (is_undamaged(descriptor, &failure) && unpacked_open(pack, descriptor, &failure));
    close(descriptor);
    if (!is_fit) {
        print_error(path, failure.cause);
        unpacked_close(pack);
    }
    return is_fit;
}

void use_pack(const struct unpacked *pack, struct pass_options *options, struct debug_path *room)
{
    snprintf(room->text, sizeof(room->text), "%s%s%s", pack->debug_path, options->debug_path ? ":" : "",
             options->debug_path ? options->debug_path : "");
    options->debug_path = room->text;
    options->jit_maps = pack->jit_maps;
    options->sysroot = options->sysroot ? options->sysroot : pack->sysroot;
    options->kallsyms = options->kallsyms || !*pack->kallsyms ? options->kallsyms : pack->kallsyms;
}
