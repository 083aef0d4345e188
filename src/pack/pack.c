#include "pack/pack.h"

#include "os/input.h"
#include "os/kallsyms.h"
#include "os/output.h"
#include "os/signals.h"
#include "pack/binaries.h"
#include "record/binarycache.h"
#include "record/caller.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <libgen.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define MAX_MISSING_SHOWN 20
/* The feature that says that the records are in other files of its folder */
#define FEATURE_FOLDER 24

struct packing {
    const struct pack_request *request;
    struct perf_file file;
    char path[PATH_MAX]; /* of the file with the header */
    struct needs needs;
    struct pack_archive pack;
    struct gathering gathering;
    const struct signals *signals; /* NULL unless they are held */
    int signal;
    bool is_damaged; /* the recording */
};

static bool goes_on(struct packing *packing)
{
    const struct stop_request stop = packing->signals ? signals_take(packing->signals) : (struct stop_request){0};
    if (stop.signal && !stop.is_ignored) {
        packing->signal = stop.signal;
        fail(&packing->pack.failure, "Interrupted.");
    }
    if (packing->needs.out_of_memory)
        fail(&packing->pack.failure, "%s", strerror(ENOMEM));
    return !*packing->pack.failure.cause;
}

static void add_records(struct packing *packing, const char *name, int descriptor, struct perf_section section)
{
    bool is_whole = visit_records(descriptor, section, needs_take_record, &packing->needs);
    packing->is_damaged |= !is_whole;
    if (!is_whole)
        arguments_add(&packing->gathering.missing, "%s: the binaries of its records behind a cut or a damage",
                      packing->request->recording);
    pack_archive_add_file(&packing->pack, name, descriptor);
}

/* perf record --threads writes them. */
static void add_further_parts(struct packing *packing)
{
    char folder_name[PATH_MAX];
    DIR *folder = opendir(dirname(memcpy(folder_name, packing->path, PATH_MAX)));
    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        if (fnmatch("data.+([0-9])", entry->d_name, FNM_EXTMATCH))
            continue;
        char name[sizeof(PACK_RECORDING) + sizeof(entry->d_name)];
        snprintf(name, sizeof(name), PACK_RECORDING "/%s", entry->d_name);
        int part = openat(dirfd(folder), entry->d_name, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
        if (part < 0) {
            fail(&packing->pack.failure, "%s cannot be read: %s", entry->d_name, strerror(errno));
            continue;
        }
        add_records(packing, name, part, (struct perf_section){0});
        close(part);
    }
    if (folder)
        closedir(folder);
}

static void add_recording(struct packing *packing)
{
    bool is_folder = packing->file.features >> FEATURE_FOLDER & 1;
    needs_take_header(&packing->needs, &packing->file);
    add_records(packing, is_folder ? PACK_RECORDING "/data" : PACK_RECORDING, packing->file.descriptor,
                packing->file.data);
    if (is_folder)
        add_further_parts(packing);
    needs_finish(&packing->needs);
    const struct build_id kernel = needs_kernel_id(&packing->needs);
    packing->gathering.is_from_running_kernel =
        *kernel.text ? strcmp(kernel.text, kernel_build_id().text) == 0
                     : kallsyms_fit_recording("/proc/kallsyms", packing->file.descriptor);
}

static bool take_any(void *context, const char *bytes, size_t size, struct failure *failure)
{
    (void)context, (void)bytes, (void)size, (void)failure;
    return true;
}

static void add_kernel_symbols(struct packing *packing)
{
    int descriptor = packing->file.descriptor;
    char found[PATH_MAX];
    const char *path = packing->request->kallsyms;
    /* The readers prefer these too. */
    int embedded = path ? -1 : open_embedded_kallsyms(descriptor, found);
    if (embedded >= 0) {
        close(embedded);
        return;
    }
    if (!path && locate_saved_kallsyms(packing->path, found) && kallsyms_fit_recording(found, descriptor))
        path = found;
    if (!path && !kallsyms_fit_recording(path = "/proc/kallsyms", descriptor)) {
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
        texts_add(&packing->needs.texts, *line, strlen(*line));
        const char *printable = texts_take(&packing->needs.texts);
        packing->needs.out_of_memory |= !printable;
        if (list && printable)
            fprintf(list, "%s\n", printable);
    }
    packing->needs.out_of_memory |= !list || fclose(list);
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
    /* Under sudo, `record` fills the caller's cache, and perf root's. */
    arguments_add(folders, "%s/.debug", cache_home());
    if (getenv("HOME"))
        arguments_add(folders, "%s/.debug", getenv("HOME"));
}

static bool fill(struct packing *packing, int descriptor)
{
    pack_archive_open(&packing->pack, descriptor);
    pack_archive_add_text(&packing->pack, PACK_FORMAT_FILE, PACK_FORMAT, strlen(PACK_FORMAT));
    add_recording(packing);
    add_kernel_symbols(packing);
    ARRAY_FOR_EACH (const struct needed_binary, binary, &packing->needs.binaries) {
        if (goes_on(packing))
            gather_binary(&packing->gathering, binary);
    }
    TABLE_FOR_EACH (const struct needed_process, process, &packing->needs.processes)
        gather_jit_map(&packing->gathering, process);
    add_list_of_missing(packing);
    return pack_archive_close(&packing->pack);
}

static void print_result(const struct packing *packing)
{
    const struct gathering *gathering = &packing->gathering;
    size_t count = arguments_count(&gathering->missing);
    if (packing->is_damaged)
        print_error(packing->request->recording,
                    "Warning: it is cut short or damaged. It is packed as it is, and `report` says what is lost.");
    for (size_t i = 0; i < count && i < MAX_MISSING_SHOWN; i++)
        print_error("Not found", arguments_vector(&gathering->missing)[i]);
    if (count > MAX_MISSING_SHOWN)
        print_failure("Not found", "%zu more, which the pack lists in " PACK_MISSING_FILE, count - MAX_MISSING_SHOWN);
    print_failure(packing->request->output,
                  "Written, with the recording. Binaries: %zu. Debug files: %zu. JIT maps: %zu.",
                  gathering->binary_count, gathering->debug_file_count, gathering->jit_map_count);
    print_error(packing->request->output, "Stack dumps hold the program's memory, which can have secrets. To share "
                                          "only names and figures, send the page of report --format html.");
}

static bool open_input(struct packing *packing)
{
    const char *name = packing->request->recording;
    int descriptor = packing->file.descriptor = perf_file_open(name, O_RDONLY);
    struct stat status;
    char link[64];
    snprintf(link, sizeof(link), "/proc/self/fd/%d", descriptor);
    if (descriptor < 0 || fstat(descriptor, &status) || !realpath(link, packing->path))
        return print_failure(name, "%s", strerror(errno));
    if (!S_ISREG(status.st_mode) || !perf_file_init(&packing->file, descriptor))
        return print_failure(name,
                             "It is no perf.data. If it is compressed, unpack it first. ftrace text needs no pack.");
    packing->gathering.recording_end = status.st_mtime;
    return !packing->file.is_swapped ||
           print_failure(name, "It has the other byte order. Pack it on the machine that recorded it.");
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
    struct packing packing = {request, .gathering = {&packing.pack, .sysroot = request->sysroot}};
    find_debug_folders(request, &packing.gathering.debug_folders);
    bool is_written = open_input(&packing) && write_output(&packing);
    if (is_written)
        print_result(&packing);
    if (packing.file.descriptor >= 0)
        close(packing.file.descriptor);
    needs_deinit(&packing.needs);
    arguments_deinit(&packing.gathering.debug_folders);
    arguments_deinit(&packing.gathering.missing);
    return is_written ? EXIT_SUCCESS : packing.signal ? STATUS_SIGNALLED + packing.signal : EXIT_FAILURE;
}
