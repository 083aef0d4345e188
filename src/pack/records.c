#include "pack/records.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zstd.h>

#define RECORD_TRACING_DATA 66
#define RECORD_AUXTRACE 71
#define RECORD_COMPRESSED2 83
#define MAX_RECORD_SIZE 65536
#define HEADER_SIZE sizeof(struct perf_event_header)

/* Takes a stream of records in pieces of any size. */
struct assembler {
    union {
        struct perf_event_header header;
        uint64_t words[MAX_RECORD_SIZE / sizeof(uint64_t) + 1];
        char bytes[MAX_RECORD_SIZE + 1];
    } record;
    size_t size;
    uint64_t skipped; /* bytes that follow a record and are none */
};

struct walk {
    record_visitor *visit;
    void *context;
    ZSTD_DCtx *decompressor;
    struct assembler plain;
    struct assembler unpacked;
    bool has_checksums; /* perf's own stream has none, and never ends its frame */
    bool is_inside_frame;
    bool is_damaged;
};

/* As the parser judges it */
static bool is_plausible(const struct perf_event_header *header)
{
    return header->size >= HEADER_SIZE && header->type && header->type <= UINT16_MAX;
}

/* Takes bytes off the input. Returns whether they have completed a record. */
static bool assemble(struct walk *walk, struct assembler *assembler, ZSTD_inBuffer *in)
{
    while (in->pos < in->size && !walk->is_damaged) {
        size_t rest = in->size - in->pos;
        size_t wanted =
            assembler->skipped
                ? assembler->skipped
                : (assembler->size < HEADER_SIZE ? HEADER_SIZE : assembler->record.header.size) - assembler->size;
        size_t taken = wanted < rest ? wanted : rest;
        in->pos += taken;
        if (assembler->skipped) {
            assembler->skipped -= taken;
            continue;
        }
        memcpy(assembler->record.bytes + assembler->size, (const char *)in->src + in->pos - taken, taken);
        assembler->size += taken;
        walk->is_damaged = assembler->size >= HEADER_SIZE && !is_plausible(&assembler->record.header);
        if (assembler->size >= HEADER_SIZE && assembler->size == assembler->record.header.size) {
            assembler->record.bytes[assembler->size] = '\0';
            assembler->size = 0;
            return true;
        }
    }
    return false;
}

/* By RFC 8878, a flag behind the magic number says so. */
static bool announces_checksum(ZSTD_inBuffer frame)
{
    return frame.size > sizeof(uint32_t) && ((const unsigned char *)frame.src)[sizeof(uint32_t)] & 4U;
}

static void decompress(struct walk *walk, ZSTD_inBuffer in)
{
    walk->has_checksums |= !walk->is_inside_frame && announces_checksum(in);
    char chunk[MAX_RECORD_SIZE];
    ZSTD_outBuffer out = {chunk, sizeof(chunk), sizeof(chunk)};
    while ((in.pos < in.size || out.pos == out.size) && !walk->is_damaged) {
        out.pos = 0;
        size_t result = ZSTD_decompressStream(walk->decompressor, &out, &in);
        walk->is_damaged = ZSTD_isError(result);
        walk->is_inside_frame = result;
        for (ZSTD_inBuffer records = {chunk, out.pos, 0}; assemble(walk, &walk->unpacked, &records);)
            walk->visit(walk->context, &walk->unpacked.record.header);
    }
}

static void take_record(struct walk *walk)
{
    struct assembler *plain = &walk->plain;
    const struct perf_event_header *header = &plain->record.header;
    uint64_t first_word = plain->record.words[1];
    size_t body_size = header->size - HEADER_SIZE;
    if (header->type == RECORD_COMPRESSED)
        decompress(walk, (ZSTD_inBuffer){header + 1, body_size, 0});
    else if (header->type == RECORD_COMPRESSED2 && body_size >= sizeof(first_word) &&
             first_word <= body_size - sizeof(first_word))
        decompress(walk, (ZSTD_inBuffer){&plain->record.words[2], first_word, 0});
    else if (header->type == RECORD_TRACING_DATA || header->type == RECORD_AUXTRACE)
        plain->skipped = header->type == RECORD_AUXTRACE ? first_word : *(const uint32_t *)(header + 1);
    else if (header->type == RECORD_FINISHED_ROUND)
        walk->is_damaged = body_size;
    else if (walk->has_checksums && !body_size)
        walk->is_damaged = true; /* the end of a round, with another type */
    else
        walk->visit(walk->context, header);
}

bool visit_records(int descriptor, struct perf_section section, record_visitor *visit, void *context)
{
    struct walk *walk = calloc(1, sizeof(*walk));
    if (!walk)
        return false;
    walk->visit = visit;
    walk->context = context;
    walk->decompressor = ZSTD_createDCtx();
    walk->is_damaged = !walk->decompressor;
    char chunk[MAX_RECORD_SIZE];
    uint64_t rest = section.size ? section.size : UINT64_MAX;
    ssize_t size = 0;
    for (uint64_t at = section.offset;
         !walk->is_damaged &&
         (size = pread(descriptor, chunk, rest < sizeof(chunk) ? rest : sizeof(chunk), (off_t)at)) > 0;
         at += (size_t)size) {
        rest -= (size_t)size;
        for (ZSTD_inBuffer in = {chunk, (size_t)size, 0}; assemble(walk, &walk->plain, &in);)
            take_record(walk);
    }
    bool is_whole = !walk->is_damaged && size == 0 && !walk->plain.size && (!section.size || !rest) &&
                    !(walk->has_checksums && walk->is_inside_frame);
    ZSTD_freeDCtx(walk->decompressor);
    free(walk);
    return is_whole;
}
