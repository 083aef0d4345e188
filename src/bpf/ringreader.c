#include "bpf/ringreader.h"

#include "base/saturate.h"

#include <string.h>

#define WORD sizeof(uint64_t)
#define LOSS_WORDS 5

/* The words that RING_SAMPLE_TYPE starts a sample with */
enum {
    ADDRESS_AT = 1,
    IDS_AT,
    TIME_AT,
    PERIOD_AT,
    CHAIN_SIZE_AT,
    CHAIN_AT,
};

/* Where the others are */
struct sample_layout {
    size_t raw;
    size_t registers;
    size_t dump; /* its size, then that many bytes, then how many of them the kernel could read */
    size_t end;
    struct dump_note note;
};

static const uint64_t *data_of(const struct ring *ring)
{
    return (const uint64_t *)((const char *)ring->page + ring->page->data_offset);
}

static uint64_t word_at(const struct ring *ring, uint64_t position, size_t index)
{
    return data_of(ring)[(position / WORD + index) & (ring->page->data_size / WORD - 1)];
}

static struct perf_event_header header_at(const struct ring *ring, uint64_t position)
{
    struct perf_event_header header;
    memcpy(&header, &(uint64_t){word_at(ring, position, 0)}, sizeof(header));
    return header;
}

/*
 * The kernel writes a zero behind a sample whose dump turns out empty. If an interrupt has put its own sample there
 * meanwhile, that one loses its header. It was taken in the kernel.
 */
static bool is_sample(struct perf_event_header header)
{
    return header.type == PERF_RECORD_SAMPLE || !header.size;
}

static struct sample_layout layout_at(const struct ring *ring, uint64_t position)
{
    struct sample_layout layout = {.raw = CHAIN_AT + word_at(ring, position, CHAIN_SIZE_AT)};
    const uint64_t raw[] = {word_at(ring, position, layout.raw), word_at(ring, position, layout.raw + 1)};
    memcpy(&layout.note, (const char *)raw + sizeof(uint32_t), sizeof(layout.note));
    layout.registers = layout.raw + (sizeof(uint32_t) + (uint32_t)*raw) / WORD;
    bool has_registers = word_at(ring, position, layout.registers) != PERF_SAMPLE_REGS_ABI_NONE;
    layout.end = layout.dump =
        layout.registers + 1 + (has_registers ? (size_t)__builtin_popcountll(USER_REGISTERS) : 0);
    if (layout.note.size_class) {
        uint64_t dump_bytes = word_at(ring, position, layout.dump);
        layout.end += 1 + (dump_bytes ? dump_bytes / WORD + 1 : 0);
    }
    return layout;
}

/* Besides samples, an interrupt writes only losses, which no total needs. */
static void skip_headless_losses(struct ring *ring, uint64_t head)
{
    while (ring->position < head && !word_at(ring, ring->position, 0) &&
           word_at(ring, ring->position, CHAIN_SIZE_AT) > UINT16_MAX / WORD)
        ring->position += LOSS_WORDS * WORD;
}

bool ring_next_before(struct ring *ring, uint64_t limit, uint64_t *position, uint64_t *time)
{
    if (!ring->page)
        return false;
    uint64_t head = __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE);
    skip_headless_losses(ring, head);
    if (ring->position >= head)
        return false;
    *position = ring->position;
    const struct perf_event_header header = header_at(ring, *position);
    /* Any other record ends with its time. */
    *time = word_at(ring, *position, is_sample(header) ? TIME_AT : header.size / WORD - 1);
    if (*time >= limit)
        return false;
    ring->position += header.size ? header.size : (uint16_t)(layout_at(ring, *position).end * WORD);
    return true;
}

static const uint64_t *in_one_piece(const struct ring *ring, uint64_t position, uint16_t size, struct record_room *room)
{
    size_t at = position & (ring->page->data_size - 1);
    size_t rest = ring->page->data_size - at;
    const uint64_t *words = data_of(ring) + at / WORD;
    if (size <= rest)
        return words;
    memcpy(room->words, words, rest);
    memcpy(room->words + rest / WORD, data_of(ring), size - rest);
    return room->words;
}

/* The user's part can hold any word, so only the first marker counts. */
static void split_chain(const uint64_t *chain, size_t size, struct sample_stack *stack)
{
    size_t user = 0;
    while (user < size && chain[user] != PERF_CONTEXT_USER)
        user++;
    if (user && *chain == PERF_CONTEXT_KERNEL) {
        stack->kernel_frames = chain + 1;
        stack->kernel_frame_count = user - 1;
    }
    if (user < size) {
        stack->user_frames = chain + user + 1;
        stack->user_frame_count = size - user - 1;
    }
}

static void take_dump(const uint64_t *words, const struct sample_layout *layout, struct sample_stack *stack)
{
    if (layout->end <= layout->dump + 1)
        return;
    /* The rest is what the ring held before. */
    uint64_t read_bytes = words[layout->end - 1];
    stack->bytes = words + layout->dump + 1;
    stack->size = at_most(read_bytes, layout->note.depth);
    stack->reaches_top = stack->size == layout->note.depth;
}

const struct perf_event_header *ring_read(struct ring *ring, uint64_t position, struct record_room *room,
                                          struct ring_sample *sample)
{
    const struct perf_event_header header = header_at(ring, position);
    if (!is_sample(header))
        return (const struct perf_event_header *)in_one_piece(ring, position, header.size, room);

    const struct sample_layout layout = layout_at(ring, position);
    const uint64_t *words = in_one_piece(ring, position, (uint16_t)(layout.end * WORD), room);
    *sample = (struct ring_sample){
        .pid = (int32_t)words[IDS_AT],
        .tid = (int32_t)(words[IDS_AT] >> 32),
        .stack = {.mode = header.size ? header.misc & PERF_RECORD_MISC_CPUMODE_MASK : PERF_RECORD_MISC_KERNEL,
                  .address = words[ADDRESS_AT],
                  .registers = words + layout.registers,
                  .register_count = layout.dump - layout.registers},
        .payload = (const char *)(words + layout.raw) + sizeof(uint32_t),
        .payload_size = (uint32_t)words[layout.raw],
    };
    if (sample->payload_size <= sizeof(layout.note) + sizeof(uint32_t))
        sample->ticks = 1U << layout.note.tick_shift;
    split_chain(words + CHAIN_AT, layout.raw - CHAIN_AT, &sample->stack);
    take_dump(words, &layout, &sample->stack);
    ring->read_bytes = layout.note.sent_bytes;
    return NULL;
}

void ring_release(struct ring *ring, struct ring_use *use)
{
    if (!ring->page)
        return;
    __atomic_store_n(&ring->page->data_tail, ring->position, __ATOMIC_RELEASE);
    __atomic_store_n(&use->released_bytes, ring->read_bytes, __ATOMIC_RELEASE);
}
