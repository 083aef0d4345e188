#include "perfdata/provenance.h"

#include "decode/frames.h"
#include "perfdata/recording.h"

#include <string.h>

/*
 * The program is the first word that is neither an option nor its value. An option that is missing here makes its value
 * pass for the program. One too many would let an argument through, so those whose value is optional must stay out.
 */
#define SHORT_WITH_VALUE "CDFGcejkmoprtu"
#define OWN_SHORT_WITH_VALUE "JLY"
/* clang-format off */
static const char *const long_with_value[] = {
    "affinity", "branch-filter", "call-graph", "cgroup", "clang-opt", "clang-path", "clockid", "control", "count", "cpu",
    "delay", "event", "filter", "freq", "max-size", "mmap-flush", "mmap-pages", "num-thread-synthesize", "off-cpu-thresh",
    "output", "pid", "proc-map-timeout", "realtime", "setup-filter", "switch-max-files", "switch-output-event", "synth",
    "tid", "uid", "vmlinux", NULL,
};
static const char *const own_long_with_value[] = {
    "backend", "inject-delay", "keep", "last", "lock-filter", "max-rate", "perf", "period", "slow", "slow-request",
    "type-filter", "when", NULL,
};
/* clang-format on */

static bool takes_next_word(const char *option, bool is_own)
{
    if (option[1] == '-')
        return is_one_of(option + 2, long_with_value) || (is_own && is_one_of(option + 2, own_long_with_value));
    /* In a cluster such as -gF99, the first letter with a value takes the rest. That of -I, -S and -z is optional. */
    const char *letters = is_own ? SHORT_WITH_VALUE OWN_SHORT_WITH_VALUE "ISz" : SHORT_WITH_VALUE "ISz";
    const char *letter = option + 1 + strcspn(option + 1, letters);
    return *letter && !letter[1] && !strchr("ISz", *letter);
}

static void add_word(struct texts *texts, const char *word)
{
    texts_add_printable(texts, " ");
    texts_add(texts, word, strlen(word));
}

/* Behind "perf record" or "perf lock record". It is 0 for a tool of perf that has other options. */
static size_t start_of_perfs_options(const char *const *words, size_t count)
{
    static const char *const tools[] = {"kwork", "lock", "sched", NULL};
    size_t at = count > 1 && is_one_of(words[1], tools) ? 2 : 1;
    return at < count && strcmp(words[at], "record") == 0 ? at + 1 : 0;
}

/* `record` stores its own command without that word. */
static void describe_command(const char *const *words, size_t count, bool is_own, struct texts *texts,
                             struct provenance *provenance)
{
    size_t end = is_own ? 1 : start_of_perfs_options(words, count);
    bool is_known = end;
    while (is_known && end < count && *words[end] == '-' && words[end][1]) {
        const char *option = words[end++];
        if (strcmp(option, "--") == 0)
            break;
        end += end < count && takes_next_word(option, is_own);
    }
    bool has_program = is_known && end < count;

    texts_add(texts, basename(*words), strlen(basename(*words)));
    if (is_own)
        add_word(texts, "record");
    for (size_t i = 1; i < end + has_program; i++)
        add_word(texts, words[i]);
    provenance->command = texts_take(texts);
    provenance->program = has_program ? texts_intern(texts, basename(words[end]), 0) : NULL;
}

static bool read_command(const struct recording *recording, struct array *room, struct texts *texts,
                         struct provenance *provenance)
{
    bool is_own = strstr(recording_text(recording, FEATURE_VERSION, room), "hotspot-softirq");
    struct bytes bytes = recording_feature(recording, FEATURE_COMMAND_LINE, room);
    struct array words = {0};
    bool has_memory = true;
    for (uint32_t left = bytes_u32(&bytes); left && has_memory && !bytes.has_overrun; left--) {
        const char **word = array_append(&words, sizeof(*word));
        if ((has_memory = word))
            *word = bytes_sized_string(&bytes);
    }
    if (has_memory && !bytes.has_overrun && words.count)
        describe_command(words.items, words.count, is_own, texts, provenance);
    array_deinit(&words);
    return has_memory;
}

bool read_provenance(int descriptor, struct texts *texts, struct provenance *provenance)
{
    struct recording recording;
    struct array room = {0};
    bool has_memory = true;
    if (recording_open(&recording, descriptor, &(struct failure){""})) {
        provenance->host = texts_intern(texts, recording_text(&recording, FEATURE_HOST_NAME, &room), 0);
        provenance->kernel = texts_intern(texts, recording_text(&recording, FEATURE_RELEASE, &room), 0);
        has_memory = read_command(&recording, &room, texts, provenance);
    }
    recording_close(&recording);
    array_deinit(&room);
    return has_memory && !texts->out_of_memory;
}
