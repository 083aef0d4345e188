#include "base/printable.h"
#include "cli/command.h"
#include "cli/packinput.h"
#include "cli/stream.h"
#include "model/kinds.h"
#include "optionhelp.h"
#include "os/arguments.h"
#include "os/signals.h"
#include "os/spawn.h"
#include "output/formats.h"

#include <errno.h>
#include <fcntl.h>
#include <getopt.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define OPTIONS_VARIABLE "HOTSPOT_PERFPARSER_OPTIONS"

static const char usage[] =
    "Usage: hotspot-softirq open [OPTION...] [FILE] [-- HOTSPOT-OPTION...]\n"
    "Opens FILE (default: " DEFAULT_RECORDING ") in hotspot, with interrupt time in off-CPU Time.\n"
    "\n"
    "  -i, --input FILE       the recording\n"
    "      --sysroot DIR      where the recorded machine's binaries are\n"
    "      --debug DIRS       folders with debug information\n"
    "      --kallsyms FILE    a copy of its /proc/kallsyms\n"
    "      --hotspot PROGRAM  the hotspot to start, such as an AppImage (default: the one on PATH)\n"
    "      --charge LIST      " CHARGE_HELP(KIND_NAMES) "\n"
                                                        "      --fold TIME        " FOLD_HELP "\n"
                                                        "      --estimate         " ESTIMATE_HELP "\n";

struct request {
    const char *hotspot;
    const char *recording;
    const char *sysroot;
    const char *debug_path;
    const char *kallsyms;
    bool estimates;
    char **hotspot_options;
};

static bool use_our_parser(void)
{
    char parser[PATH_MAX];
    return find_parser(parser) && setenv("HOTSPOT_PERFPARSER", parser, true) == 0;
}

/* A value that is valid needs no quoting. */
static bool pass_to_parser(const char *option, const char *value,
                           const char *(*parse)(const char *, struct offcpu_charge_options *))
{
    const char *error = parse ? parse(value, &(struct offcpu_charge_options){0}) : NULL;
    const char *earlier = getenv(OPTIONS_VARIABLE);
    char *options;
    if (error || asprintf(&options, "%s %s %s", earlier ? earlier : "", option, value) < 0) {
        print_error(value, error ? error : strerror(errno));
        return false;
    }
    setenv(OPTIONS_VARIABLE, options, true);
    free(options);
    return true;
}

static bool check_converted(const struct request *request)
{
    char version[256];
    read_output((char *[]){(char *)request->hotspot, "--version", NULL}, version, sizeof(version));
    if (!strstr(version, "hotspot 1.3") && !strstr(version, "hotspot v1.3"))
        return true;
    print_error(request->recording,
                "hotspot 1.3 cannot open a converted file. Open the recording itself, or name a newer "
                "hotspot with --hotspot.");
    return false;
}

/* hotspot would show only a dialog that names no cause. */
static bool check_recording(const struct request *request, int descriptor)
{
    if (is_converted_file(request->recording))
        return check_converted(request);
    struct offcpu_survey *first_pass =
        read_recording(request->recording, descriptor, &(struct pass_options){.reads_events_only = true});
    if (!first_pass)
        return false;
    if (!request->estimates && !offcpu_survey_has_interrupt_events(first_pass))
        print_messages(stderr, first_pass);
    offcpu_survey_free(first_pass);
    return true;
}

/* hotspot takes over our process, and with it the descriptor. */
static void add_descriptor(struct arguments *arguments, int descriptor)
{
    fcntl(descriptor, F_SETFD, 0);
    arguments_add(arguments, "/proc/%d/fd/%d", getpid(), descriptor);
}

/* Qt changes the bytes of a name that is not UTF-8. */
static void add_path(struct arguments *arguments, const char *path)
{
    int descriptor = path[harmless_prefix(path, strlen(path))] ? open(path, O_PATH) : -1;
    if (descriptor < 0)
        arguments_add(arguments, "%s", path);
    else
        add_descriptor(arguments, descriptor);
}

/* `unpacked` is the descriptor of a copy, or -1. Not every hotspot can unpack, and none would find FILE.kallsyms. */
static int start_hotspot(const struct request *request, int unpacked)
{
    /* An absolute path cannot be taken for an option. */
    char recording[PATH_MAX];
    if (!realpath(request->recording, recording)) {
        print_error(request->recording, strerror(errno));
        return EXIT_FAILURE;
    }
    struct chosen_kallsyms saved;
    const char *kallsyms = request->kallsyms;
    if (!kallsyms && unpacked >= 0 && find_symbols_for_copy(&saved, request->recording, unpacked))
        kallsyms = saved.path;

    struct arguments arguments = {0};
    arguments_add(&arguments, "%s", request->hotspot);
    if (request->debug_path) {
        arguments_add(&arguments, "--debugPaths");
        arguments_add(&arguments, "%s", request->debug_path);
    }
    if (request->sysroot) {
        arguments_add(&arguments, "--sysroot");
        add_path(&arguments, request->sysroot);
    }
    if (kallsyms) {
        arguments_add(&arguments, "--kallsyms");
        add_path(&arguments, kallsyms);
    }

    arguments_add_all(&arguments, request->hotspot_options);
    if (unpacked >= 0)
        add_descriptor(&arguments, unpacked);
    else
        add_path(&arguments, recording);

    char *const *command = arguments_vector(&arguments);
    execvp(*command, command);
    print_error(request->hotspot,
                errno == ENOENT ? "Not found. Install hotspot, or name it with --hotspot." : strerror(errno));
    arguments_deinit(&arguments);
    return EXIT_FAILURE;
}

static int open_recording_in_hotspot(const struct request *request)
{
    const char *path = request->recording;
    bool is_packed;
    int descriptor = open_unpacked(path, &is_packed);
    if (descriptor < 0)
        return EXIT_FAILURE;
    bool is_ready = check_recording(request, descriptor) && use_our_parser();
    int result = is_ready ? start_hotspot(request, is_packed ? descriptor : -1) : EXIT_FAILURE;
    close(descriptor);
    return result;
}

/* The parser splits the variable at spaces outside quotes. Three quotes stand for one. */
static bool pass_folder_to_parser(const char *option, const char *folder)
{
    char quoted[3 * PATH_MAX + 3] = "\"";
    char *end = quoted + 1;
    for (; *folder; folder++)
        end = *folder == '"' ? stpcpy(end, "\"\"\"") : mempcpy(end, folder, 1);
    memcpy(end, "\"", sizeof("\""));
    return pass_to_parser(option, quoted, NULL);
}

/* We stay until hotspot ends, to remove the pack's files. */
static int open_pack_in_hotspot(struct request request, const struct unpacked *pack)
{
    struct pass_options options = {
        .sysroot = request.sysroot, .kallsyms = request.kallsyms, .debug_path = request.debug_path};
    struct debug_path debug_path;
    use_pack(pack, &options, &debug_path);
    request.recording = pack->recording;
    request.sysroot = options.sysroot;
    request.kallsyms = options.kallsyms;
    request.debug_path = options.debug_path;
    signal(SIGCHLD, SIG_DFL);
    pid_t hotspot = pass_folder_to_parser("--perf-map-path", options.jit_maps) ? fork() : -1;
    if (hotspot == 0) {
        prctl(PR_SET_PDEATHSIG, SIGTERM);
        _exit(open_recording_in_hotspot(&request));
    }
    int status;
    if (hotspot < 0 || waitpid(hotspot, &status, 0) < 0) {
        print_error(request.hotspot, strerror(errno));
        return EXIT_FAILURE;
    }
    return WIFSIGNALED(status) ? STATUS_SIGNALLED + WTERMSIG(status) : WEXITSTATUS(status);
}

static int open_in_hotspot(const struct request *request)
{
    const char *path = request->recording;
    struct stat status;
    if (strcmp(path, "-") == 0 || (stat(path, &status) == 0 && !S_ISREG(status.st_mode))) {
        print_error(path, "hotspot can open only a regular file.");
        return EXIT_FAILURE;
    }
    struct unpacked pack = {0};
    if (!open_if_pack(path, &pack))
        return EXIT_FAILURE;
    int result = unpacked_is_open(&pack) ? open_pack_in_hotspot(*request, &pack) : open_recording_in_hotspot(request);
    unpacked_close(&pack);
    return result;
}

int open_command(int argc, char **argv)
{
    static const struct option options[] = {
        {"input", required_argument, NULL, 'i'},   {"sysroot", required_argument, NULL, 's'},
        {"debug", required_argument, NULL, 'd'},   {"kallsyms", required_argument, NULL, 'k'},
        {"hotspot", required_argument, NULL, 'p'}, {"charge", required_argument, NULL, 'c'},
        {"fold", required_argument, NULL, 'f'},    {"estimate", no_argument, NULL, 'e'},
        {"help", no_argument, NULL, 'h'},          {0},
    };
    int own_count = 1;
    while (own_count < argc && strcmp(argv[own_count], "--") != 0)
        own_count++;
    struct request request = {.hotspot = "hotspot", .hotspot_options = argv + own_count + (own_count < argc)};

    bool is_valid = true;
    for (int option; is_valid && (option = getopt_long(own_count, argv, "i:h", options, NULL)) != -1;) {
        switch (option) {
        case 'i':
            request.recording = optarg;
            break;
        case 's':
            request.sysroot = optarg;
            break;
        case 'd':
            request.debug_path = optarg;
            break;
        case 'k':
            request.kallsyms = optarg;
            break;
        case 'p':
            request.hotspot = optarg;
            break;
        case 'c':
            is_valid = pass_to_parser("--charge", optarg, offcpu_parse_charge);
            break;
        case 'f':
            is_valid = pass_to_parser("--fold", optarg, offcpu_parse_fold);
            break;
        case 'e':
            request.estimates = true;
            is_valid = pass_to_parser("--estimate", "", NULL);
            break;
        case 'h':
            fputs(usage, stdout);
            return EXIT_SUCCESS;
        default:
            is_valid = false;
        }
    }

    if (!is_valid || !(request.recording = choose_recording(request.recording, own_count - optind, argv + optind)))
        return EXIT_USAGE;
    return open_in_hotspot(&request);
}
