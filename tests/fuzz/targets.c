#include "targets.h"

#include "os/files.h"
#include "passes.h"
#include "perfdata/storednames.h"
#include "symbols/demangle.h"
#include "symbols/kallsyms.h"
#include "symbols/strip.h"

#include <stdlib.h>
#include <unistd.h>
#include <zstd.h>

#define BASE 0x10000000
#define STACK 0x7000000
#define ADDRESSES_PER_SEGMENT 150
#define STACK_WORDS 64

/* All registers point into a stack that is full of addresses of the binary. */
static void unwind_from(const struct space *space, const char *architecture, uint64_t abi, uint64_t address,
                        uint64_t step)
{
    uint64_t words[STACK_WORDS];
    uint64_t registers[1 + MAX_REGISTERS] = {abi};
    for (size_t i = 0; i < STACK_WORDS; i++)
        words[i] = i % 4 ? address + i * step : STACK + (i + 8) * WORD_SIZE;
    for (size_t i = 1; i <= MAX_REGISTERS; i++)
        registers[i] = STACK;
    const struct architecture *machine = architecture_of_sample(architecture, abi);
    registers[1 + machine->perf_numbers[machine->program_counter]] = address;
    static struct unwound result;
    unwind(&(struct sample_source){architecture, (1ULL << MAX_REGISTERS) - 1, space, 0},
           &(struct sample_stack){.user_frames = words,
                                  .user_frame_count = 8,
                                  .registers = registers,
                                  .register_count = 1 + MAX_REGISTERS,
                                  .bytes = words,
                                  .size = sizeof(words),
                                  .reaches_top = address % 2},
           &result);
    if (result.count > MAX_USER_FRAMES)
        abort();
    if (result.places->site && result.places->site->function)
        free(demangle(result.places->site->function->name));
}

void fuzz_binary(int descriptor)
{
    struct binary *binary = calloc(1, sizeof(*binary));
    struct elf_file file = elf_file_open(dup(descriptor));
    if (!binary)
        abort();
    if (file.elf)
        dwelf_elf_gnu_debuglink(file.elf, &(GElf_Word){0});
    binary_attach(binary, &file, (struct elf_file[]){elf_file_open(-1)});
    struct space space = {0};
    space_add(&space, &(struct region){BASE, BASE + (uint64_t)binary->status.st_size, .content = binary});
    const uint16_t type = binary->machine ? binary->machine->elf_machine : EM_X86_64;
    size_t segment_count = 0;
    ARRAY_FOR_EACH (const struct segment, segment, &binary->segments) {
        const uint64_t step = segment->size / ADDRESSES_PER_SEGMENT | 1;
        segment_count += segment->is_code;
        for (size_t i = 0; segment->is_code && segment_count < 4 && i < ADDRESSES_PER_SEGMENT; i++)
            unwind_from(&space, type == EM_AARCH64 ? "aarch64" : "x86_64",
                        type == EM_386 ? PERF_SAMPLE_REGS_ABI_32 : PERF_SAMPLE_REGS_ABI_64,
                        BASE + segment->offset + i * step, step);
    }
    space_deinit(&space);
    binary_free(binary);
}

void fuzz_jit_map(int descriptor)
{
    struct jit_map map = {.folder = -1, .user = (uid_t)-1, .file = dup(descriptor), .settled_count = 2};
    jit_map_refresh(&map);
    char name[MAX_NAME_SIZE];
    size_t count = 0;
    TABLE_FOR_EACH (const uint64_t, page, &map.pages) {
        for (uint64_t offset = 0; count++ < 1000 && offset < 4096; offset += 64)
            jit_map_find(&map, (*page << 14) + offset, name);
    }
    jit_map_deinit(&map);
}

static void report(int descriptor)
{
    struct chosen_kallsyms kallsyms;
    kallsyms_choose(&kallsyms, NULL, "", descriptor);
    struct offcpu_ledger *ledger =
        offcpu_ledger_new(&(struct offcpu_query){OFFCPU_BY_STACK, .kinds = OFFCPU_ALL_KINDS});
    const struct pass_options options = {.kallsyms = kallsyms.path, .listener = offcpu_ledger_listener(ledger)};
    struct offcpu_survey *survey = read_first_pass(descriptor, &options, &(struct failure){""});
    if (survey && offcpu_ledger_needs_stacks(ledger))
        read_second_pass(descriptor, &options, ledger, &(struct failure){""});
    offcpu_ledger_free(ledger);
    offcpu_survey_free(survey);
    kallsyms_close(&kallsyms);
}

void fuzz_perf_data(int descriptor)
{
    struct recording recording;
    static struct processes processes;
    processes = (struct processes){.architecture = "x86_64"};
    struct stripping stripping = {&recording, .processes = &processes};
    FILE *copy = fdopen(file_of_bytes("", 0), "w");
    if (recording_open(&recording, descriptor, &(struct failure){""}) && recording.parts.count == 1 &&
        stripping_survey(&stripping) && stripping_write(&stripping, &copy, &(struct failure){""}))
        report(fileno(copy));
    fclose(copy);
    stripping_deinit(&stripping);
    processes_deinit(&processes);
    recording_close(&recording);
}

void fuzz_names(int descriptor)
{
    struct array text = {0};
    struct array stored = {0};
    load_at(descriptor, &text, (uint64_t)lseek(descriptor, 0, SEEK_END), 0);
    size_t room = ZSTD_compressBound(text.count);
    void *frame = array_extend(&stored, room, 1);
    stored.count = ZSTD_compress(frame, room, text.items, text.count, 1);
    FILE *file = fdopen(file_of_bytes("", 0), "w");
    fwrite((uint64_t[]){PERF_FILE_MAGIC, PIPE_HEADER_SIZE}, PIPE_HEADER_SIZE, 1, file);
    write_names_into_pipe(&stored, file);
    fflush(file);
    struct recorded_names *names = recorded_names_read(fileno(file), &(struct failure){""});
    for (uint64_t number = 0; names && number < 4; number++) {
        const struct recorded_binary *binary = recorded_binary_of(names, NULL, 0, number);
        const struct recorded_function *function = binary ? recorded_function_at(binary, 0x1000) : NULL;
        free(demangle(function ? function->name : ""));
    }
    recorded_names_free(names);
    fclose(file);
    array_deinit(&text);
    array_deinit(&stored);
}
