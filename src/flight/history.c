#include "flight/history.h"

#include <stdlib.h>

#define FULL_TAPE_SIZE (1 << 20)

static bool make_room(void *context, size_t size)
{
    struct reel *reel = context;
    size_t used = reel_content(reel).left;
    reel->bytes.count = used;
    if (!array_extend(&reel->bytes, size, 1)) {
        reel->out_of_memory = true;
        return false;
    }
    reel->tape.at = (unsigned char *)reel->bytes.items + used;
    reel->tape.end = (unsigned char *)reel->bytes.items + reel->bytes.capacity;
    return true;
}

static bool takes_dump(void *context)
{
    (void)context;
    return true;
}

struct transcript reel_transcript(struct reel *reel)
{
    reel->tape = (struct tape){reel, make_room, .takes_dump = takes_dump};
    return tape_transcript(&reel->tape);
}

struct bytes reel_content(const struct reel *reel)
{
    return bytes_of(reel->bytes.items,
                    reel->tape.at ? (size_t)(reel->tape.at - (unsigned char *)reel->bytes.items) : 0);
}

void reel_clear(struct reel *reel)
{
    reel->tape.at = reel->bytes.items;
}

static void drop_oldest(struct history *history)
{
    struct history_segment *oldest = history->oldest;
    history->oldest = oldest->next;
    history->size -= oldest->size;
    free(oldest->bytes);
    free(oldest);
}

void history_deinit(struct history *history)
{
    while (history->oldest)
        drop_oldest(history);
    roster_deinit(&history->roster);
    array_deinit(&history->reel.bytes);
    array_deinit(&history->room);
    ZSTD_freeCCtx(history->compressor);
    ZSTD_freeDCtx(history->decompressor);
}

bool history_is_segment_full(const struct history *history)
{
    return history->open.cut_count == CUTS_PER_SEGMENT ||
           (history->open.cut_count && reel_content(&history->reel).left >= FULL_TAPE_SIZE);
}

/* NULL when out of memory */
static void *take_room(struct history *history, size_t size)
{
    history->room.count = 0;
    return array_extend(&history->room, size, 1);
}

static bool compress(struct history *history, struct history_segment *segment, struct text names)
{
    segment->tape_size = reel_content(&history->reel).left;
    segment->names_size = text_length(names);
    size_t size = segment->tape_size + segment->names_size;
    history->compressor = history->compressor ? history->compressor : ZSTD_createCCtx();
    void *room = take_room(history, ZSTD_compressBound(size));
    if (!history->compressor || !room || !make_room(&history->reel, segment->names_size + 1))
        return false;
    if (segment->names_size)
        memcpy(history->reel.tape.at, names.at, segment->names_size);
    segment->size = ZSTD_compressCCtx(history->compressor, room, history->room.count, history->reel.bytes.items, size,
                                      COMPRESSION_LEVEL);
    segment->bytes = ZSTD_isError(segment->size) ? NULL : malloc(segment->size);
    return segment->bytes && memcpy(segment->bytes, room, segment->size);
}

void history_seal(struct history *history, struct text names)
{
    struct history_segment *segment = malloc(sizeof(*segment));
    if (segment && compress(history, &history->open, names)) {
        *segment = history->open;
        *(history->oldest ? &history->newest->next : &history->oldest) = segment;
        history->newest = segment;
        history->size += segment->size;
    } else {
        free(segment);
        history->out_of_memory = true;
    }
    history->open = (struct history_segment){0};
    reel_clear(&history->reel);
}

void history_note_cut(struct history *history, uint64_t time)
{
    history->open.cuts[history->open.cut_count++] = time;
}

/* Returns its names. */
static struct text play_segment(struct history *history, const struct history_segment *segment,
                                const struct transcript *next)
{
    size_t size = segment->tape_size + segment->names_size;
    char *room = take_room(history, size);
    history->decompressor = history->decompressor ? history->decompressor : ZSTD_createDCtx();
    if (!room || !history->decompressor ||
        ZSTD_decompressDCtx(history->decompressor, room, size, segment->bytes, segment->size) != size) {
        history->out_of_memory = true;
        return text_of("");
    }
    tape_play(bytes_of(room, segment->tape_size), next);
    return (struct text){room + segment->tape_size, room + size};
}

static const struct history_segment *segment_after(const struct history *history, const struct history_segment *segment)
{
    return segment->next ? segment->next : &history->open;
}

bool history_forget_before(struct history *history, uint64_t time)
{
    const struct transcript roster = roster_transcript(&history->roster);
    bool is_whole = true;
    while (history->oldest) {
        bool is_needed = *segment_after(history, history->oldest)->cuts > time;
        if (is_needed && history->size <= (size_t)MAX_HISTORY_MB << 20)
            break;
        is_whole &= !is_needed;
        play_segment(history, history->oldest, &roster);
        drop_oldest(history);
    }
    return is_whole;
}

uint64_t history_cut_before(const struct history *history, uint64_t time)
{
    const struct history_segment *segment = history->oldest ? history->oldest : &history->open;
    while (segment != &history->open && *segment_after(history, segment)->cuts <= time)
        segment = segment_after(history, segment);
    size_t index = 0;
    while (index + 1 < segment->cut_count && segment->cuts[index + 1] <= time)
        index++;
    return segment->cuts[index];
}

void history_play(struct history *history, uint64_t start, const struct transcript *next,
                  void (*take_names)(void *context, struct text names))
{
    for (const struct history_segment *segment = history->oldest; segment; segment = segment->next) {
        const struct text names = play_segment(history, segment, next);
        if (segment->cuts[segment->cut_count - 1] >= start)
            take_names(next->context, names);
    }
    tape_play(reel_content(&history->reel), next);
}
