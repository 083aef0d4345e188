#include "bpf/openwaits.h"

#include "bpf/ring.h"
#include "collector.skel.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <string.h>
#include <unistd.h>

#define REGISTER_COUNT __builtin_popcountll(USER_REGISTERS)

#ifdef __x86_64__
#define CODE_SEGMENT_AT 17
#define CODE_SEGMENT_32 0x23

/* perf has them in another order than the kernel. Returns whether the program is of 32 bits. */
static bool copy_registers(uint64_t *registers, const __u64 *saved)
{
    /* ax, bx, cx, dx, si, di, bp, sp, ip, flags, cs, ss, and r8 to r15 */
    static const unsigned char places[] = {10, 5, 11, 12, 13, 14, 4, 19, 16, 18, 17, 20, 9, 8, 7, 6, 3, 2, 1, 0};
    for (size_t i = 0; i < sizeof(places); i++)
        registers[i] = saved[places[i]];
    return (uint16_t)saved[CODE_SEGMENT_AT] == CODE_SEGMENT_32;
}
#else
#define STATE_AT 33
#define MODE_32 0x10

static bool copy_registers(uint64_t *registers, const __u64 *saved)
{
    memcpy(registers, saved, REGISTER_COUNT * sizeof(*saved));
    return saved[STATE_AT] & MODE_32;
}
#endif

static struct sample_stack stack_of(const struct open_wait *wait, uint64_t registers[1 + REGISTER_WORDS])
{
    if (!wait->has_stack)
        return (struct sample_stack){0};
    struct sample_stack stack = {PERF_RECORD_MISC_KERNEL, *wait->frames,          (const uint64_t *)wait->frames,
                                 wait->frame_count,       .registers = registers, .register_count = 1};
    *registers = PERF_SAMPLE_REGS_ABI_NONE;
    if (!wait->depth)
        return stack;
    *registers = copy_registers(registers + 1, wait->registers) ? PERF_SAMPLE_REGS_ABI_32 : PERF_SAMPLE_REGS_ABI_64;
    stack.register_count += REGISTER_COUNT;
    stack.bytes = wait->bytes;
    stack.size = wait->size;
    stack.reaches_top = wait->size == wait->depth;
    return stack;
}

void program_list_open_waits(const struct program *program, uint64_t end, open_wait_taker *take, void *context)
{
    const struct bpf_link *link = program->object->links.look_at_wait;
    program->object->bss->open_waits_end = end;
    int iterator = link ? bpf_iter_create(bpf_link__fd(link)) : -1;
    if (iterator < 0)
        return;
    /* The program writes a byte for each, and the kernel stops it once that is all that was asked for. */
    for (ssize_t size; (size = read(iterator, &(char){0}, 1)) > 0 || (size < 0 && errno == EAGAIN);) {
        uint64_t registers[1 + REGISTER_WORDS];
        if (size > 0)
            take(context, program->open_wait, (const struct sample_stack[]){stack_of(program->open_wait, registers)});
    }
    close(iterator);
}
