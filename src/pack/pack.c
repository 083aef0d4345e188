#include "pack/pack.h"

#include "os/files.h"
#include "os/input.h"
#include "os/output.h"
#include "os/signals.h"
#include "pack/binaries.h"
#include "perfdata/copy.h"
#include "record/binarycache.h"
#include "record/caller.h"
#include "record/resources.h"
#include "symbols/kallsyms.h"
#include "symbols/strip.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define MAX_MISSING_SHOWN 20

struct packing {
    const struct pack_request *request;
    int descriptor;
    char path[PATH_MAX]; /* of the file with the header */
    struct recording recording;
    struct processes processes;
    struct stripping stripping;
    struct pack_archive pack;
    struct gathering gathering;
    const struct signals *signals; /* NULL unless they are held */
    int signal;
};

static bool goes_on(struct packing *packing)
{
    const struct stop_request stop = packing->signals ? signals_take(packing->signals) : (struct stop_request){0};
    if (stop.signal && !stop.is_ignored) {
        packing->signal = stop.signal;
        fail(&packing->pack.failure, "Interrupted.");
    }
    if (packing->processes.out_of_memory)
        fail(&packing->pack.failure, "%s", strerror(ENOMEM));
    return !*packing->pack.failure.cause;
}

static void add_part(struct packing *packing, const struct recording_part *part, int descriptor)
{
    char name[sizeof(PACK_RECORDING) + sizeof(part->name)];
    snprintf(name, sizeof(name), PACK_RECORDING "%s%s", *part->name ? "/" : "", part->name);
    pack_archive_add_file(&packing->pack, name, descriptor);
}

/* tar needs a file's size first. */
static void add_stripped_parts(struct packing *packing)
{
    const struct recording_part *parts = packing->recording.parts.items;
    const size_t count = packing->recording.parts.count;
    FILE **copies = calloc(count, sizeof(FILE *));
    size_t opened = 0;
    for (int copy; copies && opened < count && (copy = open_temporary()) >= 0 && (copies[opened] = fdopen(copy, "w"));)
        opened++;
    struct failure failure = {""};
    if (opened < count)
        fail(&packing->pack.failure, "Cannot write in %s: %s", temporary_folder(), strerror(errno));
    else if (!stripping_write(&packing->stripping, copies, &failure))
        fail(&packing->pack.failure,
             "The stack dumps cannot be taken out of the recording: %.300s With --keep-stack-dumps it is packed as it "
             "is.",
             failure.cause);
    for (size_t i = 0; i < opened; i++) {
        add_part(packing, &parts[i], fileno(copies[i]));
        fclose(copies[i]);
    }
    free(copies);
}

static bool strips(const struct packing *packing)
{
    return !packing->request->keeps_dumps && has_dumps(&packing->recording);
}

static void add_recording(struct packing *packing)
{
    if (!stripping_survey(&packing->stripping))
        fail(&packing->pack.failure, "%s", strerror(ENOMEM));
    packing->gathering.has_names = packing->stripping.own_names;
    if (packing->stripping.end)
        arguments_add(&packing->gathering.missing, "%s: the binaries of its records behind a cut or a damage",
                      packing->request->recording);
    if (strips(packing) && goes_on(packing)) {
        add_stripped_parts(packing);
        return;
    }
    ARRAY_FOR_EACH (const struct recording_part, part, &packing->recording.parts)
        add_part(packing, part, part->file.descriptor);
}

static bool take_any(void *context, const char *bytes, size_t size, struct failure *failure)
{
    (void)context, (void)bytes, (void)size, (void)failure;
    return true;
}

static void add_kernel_symbols(struct packing *packing)
{
    struct chosen_kallsyms chosen;
    kallsyms_choose(&chosen, packing->request->kallsyms, packing->path, packing->descriptor);
    bool is_embedded = chosen.copy >= 0;
    kallsyms_close(&chosen);
    if (is_embedded)
        return;
    const char *path = *chosen.path ? chosen.path : RUNNING_KALLSYMS;
    if (!*chosen.path && !kallsyms_fit_recording(path, packing->descriptor)) {
        arguments_add(&packing->gathering.missing,
                      "the kernel: its symbols; pack as root before the next boot, or name them with --kallsyms");
        return;
    }
    /* The files of /proc do not tell their size. */
    int list = open(path, O_RDONLY | O_CLOEXEC);
    int copy = list < 0 ? -1 : spool(list, read_chunks, take_any, NULL, &packing->pack.failure);
    if (list < 0)
        fail(&packing->pack.failure, "%s cannot be read: %s", path, strerror(errno));
    else
        close(list);
    if (copy >= 0) {
        pack_archive_add_file(&packing->pack, PACK_RECORDING SAVED_KALLSYMS_ENDING, copy);
        close(copy);
    }
}

static void add_list_of_missing(struct packing *packing)
{
    char *text = NULL;
    size_t size = 0;
    FILE *list = open_memstream(&text, &size);
    ARGUMENTS_FOR_EACH (line, &packing->gathering.missing) {
        texts_add(&packing->pack.texts, *line, strlen(*line));
        const char *printable = texts_take(&packing->pack.texts);
        packing->processes.out_of_memory |= !printable;
        if (list && printable)
            fprintf(list, "%s\n", printable);
    }
    packing->processes.out_of_memory |= !list || fclose(list);
    if (goes_on(packing))
        pack_archive_add_text(&packing->pack, PACK_MISSING_FILE, text, size);
    free(text);
}

static void find_debug_folders(const struct pack_request *request, struct arguments *folders)
{
    for (const char *rest = request->debug_path ? request->debug_path : ""; *rest; rest += strspn(rest, ":")) {
        arguments_add(folders, "%.*s", (int)strcspn(rest, ":"), rest);
        rest += strcspn(rest, ":");
    }
    add_cache_folders(folders);
}

static bool fill(struct packing *packing, int descriptor)
{
    pack_archive_open(&packing->pack, descriptor);
    pack_archive_add_text(&packing->pack, PACK_FORMAT_FILE, PACK_FORMAT, strlen(PACK_FORMAT));
    add_recording(packing);
    add_kernel_symbols(packing);
    for (size_t i = 0; i < packing->processes.binaries.all.count && goes_on(packing); i++)
        gather_binary(&packing->gathering, binaries_at(&packing->processes.binaries, i));
    TABLE_FOR_EACH (const struct process, process, &packing->processes.by_pid)
        gather_jit_map(&packing->gathering, process);
    add_list_of_missing(packing);
    return pack_archive_close(&packing->pack);
}

static void print_result(const struct packing *packing)
{
    const struct gathering *gathering = &packing->gathering;
    size_t count = arguments_count(&gathering->missing);
    if (packing->stripping.end)
        print_error(packing->request->recording, "Warning: it is cut short or damaged. `report` says what is lost.");
    for (size_t i = 0; i < count && i < MAX_MISSING_SHOWN; i++)
        print_error("Not found", arguments_vector(&gathering->missing)[i]);
    if (count > MAX_MISSING_SHOWN)
        print_failure("Not found", "%zu more, which the pack lists in " PACK_MISSING_FILE, count - MAX_MISSING_SHOWN);
    print_failure(packing->request->output,
                  "Written, with the recording. Binaries: %zu. Debug files: %zu. JIT maps: %zu.",
                  gathering->binary_count, gathering->debug_file_count, gathering->jit_map_count);
    if (packing->request->keeps_dumps && has_dumps(&packing->recording))
        print_error(packing->request->output, "Stack dumps hold the program's memory, which can have secrets. Without "
                                              "--keep-stack-dumps, a pack has none.");
}

static bool open_input(struct packing *packing)
{
    const char *name = packing->request->recording;
    int descriptor = packing->descriptor = perf_file_open(name, O_RDONLY);
    struct stat status;
    char link[64];
    snprintf(link, sizeof(link), "/proc/self/fd/%d", descriptor);
    if (descriptor < 0 || fstat(descriptor, &status) || !realpath(link, packing->path))
        return print_failure(name, "%s", strerror(errno));
    struct perf_file file;
    if (!S_ISREG(status.st_mode) || !perf_file_init(&file, descriptor))
        return print_failure(name,
                             "It is no perf.data. If it is compressed, unpack it first. ftrace text needs no pack.");
    struct failure failure = {""};
    return recording_open(&packing->recording, descriptor, &failure) ||
           print_failure(name, "%s%s", failure.cause,
                         file.is_swapped ? " Pack it on the machine that recorded it." : "");
}

static bool write_output(struct packing *packing)
{
    const char *path = packing->request->output;
    bool is_stdout = strcmp(path, "-") == 0;
    /* A stream may block, and so must stay open to Ctrl-C. */
    struct signals signals;
    if (!output_is_stdout_or_stream(path)) {
        signals_hold(&signals);
        packing->signals = &signals;
    }
    struct output output = {.file = is_stdout ? stdout : NULL};
    bool is_written = (is_stdout || output_open(&output, path, S_IRUSR | S_IWUSR)) &&
                      fill(packing, fileno(output.file)) && output_commit(&output);
    if (!is_written)
        print_error(path, *packing->pack.failure.cause ? packing->pack.failure.cause : strerror(errno));
    output_discard(&output);
    if (packing->signals && is_written)
        give_to_caller(path);
    if (packing->signals)
        signals_release(&signals);
    packing->signals = NULL;
    return is_written;
}

int write_pack(const struct pack_request *request)
{
    struct packing packing = {request, .processes.search.sysroot = request->sysroot,
                              .stripping = {&packing.recording, .processes = &packing.processes},
                              .gathering = {&packing.pack, .processes = &packing.processes}};
    /* A file that perf has not finished does not name its architecture. */
    processes_init_live(&packing.processes);
    packing.processes.wall_start = 0;
    find_debug_folders(request, &packing.processes.search.debug_folders);
    raise_soft_limit(RLIMIT_NOFILE);
    bool is_written = open_input(&packing) && write_output(&packing);
    if (is_written)
        print_result(&packing);
    stripping_deinit(&packing.stripping);
    processes_deinit(&packing.processes);
    recording_close(&packing.recording);
    if (packing.descriptor >= 0)
        close(packing.descriptor);
    arguments_deinit(&packing.gathering.missing);
    return is_written ? EXIT_SUCCESS : packing.signal ? STATUS_SIGNALLED + packing.signal : EXIT_FAILURE;
}
