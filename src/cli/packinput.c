#include "cli/packinput.h"

#include "cli/unpack.h"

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

bool open_if_pack(const char *path, struct unpacked *pack)
{
    /* Opening a pipe would disturb its writer, and reading can empty the files of tracefs, which have size 0. */
    const char *name = strcmp(path, "-") == 0 ? "/dev/stdin" : path;
    struct stat status;
    int descriptor =
        stat(name, &status) == 0 && S_ISREG(status.st_mode) && status.st_size ? open(name, O_RDONLY | O_CLOEXEC) : -1;
    if (descriptor < 0)
        return true;
    bool is_pack = false;
    struct failure failure = {""};
    if (!is_perf_recording(descriptor))
        unpack(descriptor, look_at_start, &is_pack, &(struct failure){""});
    bool is_fit = !is_pack || unpacked_open(pack, descriptor, &failure);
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
