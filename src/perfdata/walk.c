#include "perfdata/walk.h"

#include "base/saturate.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zstd.h>

#define BUFFER_SIZE ((size_t)4 * (MAX_RECORD_SIZE + 1))
/* What does not fit into a record waits in perf's compressor for the next one, and is lost if none follows. */
#define FULL_COMPRESSED_SIZE (MAX_RECORD_SIZE - 32)

struct walk {
    record_visitor *visit;
    void *context;
    bool is_swapped;
    enum walk_end end;

    ZSTD_DCtx *decompressor; /* NULL if compressed records are skipped */
    bool has_checksums;      /* perf's own stream has none, and never ends its frame */
    bool is_inside_frame;
    bool ends_with_full_record;
    size_t decompressed_size;
    _Alignas(uint64_t) unsigned char decompressed[BUFFER_SIZE];
    _Alignas(uint64_t) unsigned char plain[BUFFER_SIZE];
};

struct stored_record take_stored_record(struct bytes *bytes)
{
    struct stored_record record = {.start = bytes->at};
    record.type = bytes_u32(bytes);
    record.misc = bytes_u16(bytes);
    record.size = bytes_u16(bytes);
    record.body = bytes_take_part(bytes, saturating_difference(record.size, RECORD_HEADER_SIZE));
    return record;
}

/* Returns false if the rest is no whole record, or the walk has ended. */
static bool take_next(struct walk *walk, struct bytes *bytes, struct stored_record *record)
{
    if (walk->end || bytes->left < RECORD_HEADER_SIZE)
        return false;
    struct bytes rest = *bytes;
    *record = take_stored_record(&rest);
    /* As the parser judges it */
    if (record->size < RECORD_HEADER_SIZE || !record->type || record->type > UINT16_MAX)
        walk->end = WALK_IS_DAMAGED;
    if (walk->end || rest.has_overrun)
        return false;
    *bytes = rest;
    return true;
}

static void pass_on(struct walk *walk, const struct stored_record *record)
{
    if (!walk->visit(walk->context, record))
        walk->end = WALK_WAS_STOPPED;
}

/* By RFC 8878, a flag behind the magic number says so. */
static bool announces_checksum(struct bytes frame)
{
    bytes_take(&frame, sizeof(uint32_t));
    return bytes_u8(&frame) & 4U;
}

static void decompress(struct walk *walk, struct bytes data)
{
    walk->has_checksums |= !walk->is_inside_frame && announces_checksum(data);
    walk->ends_with_full_record = data.left >= FULL_COMPRESSED_SIZE;
    if (data.has_overrun)
        walk->end = WALK_IS_DAMAGED;
    ZSTD_inBuffer in = {data.at, data.left, 0};
    for (bool is_full = false; walk->decompressor && !walk->end && (in.pos < in.size || is_full);) {
        ZSTD_outBuffer out = {walk->decompressed, BUFFER_SIZE, walk->decompressed_size};
        size_t result = ZSTD_decompressStream(walk->decompressor, &out, &in);
        if (ZSTD_isError(result))
            walk->end = WALK_IS_DAMAGED;
        walk->is_inside_frame = result;
        is_full = result && out.pos == out.size;

        struct bytes bytes = {walk->decompressed, out.pos, walk->is_swapped, false};
        for (struct stored_record record; take_next(walk, &bytes, &record);) {
            record.was_compressed = true;
            pass_on(walk, &record);
        }
        memmove(walk->decompressed, bytes.at, walk->decompressed_size = bytes.left);
    }
}

static void take_plain(struct walk *walk, struct stored_record *record)
{
    struct bytes body = record->body;
    if (record->type == RECORD_TRACING_DATA || record->type == RECORD_AUXTRACE)
        record->attached = (struct perf_section){record->offset + record->body.left,
                                                 record->type == RECORD_AUXTRACE ? bytes_u64(&body) : bytes_u32(&body)};

    /* In a file of ours, only the end of a round is without a body. So this shows damage to its type. */
    bool is_misshapen =
        record->type == RECORD_FINISHED_ROUND ? record->body.left : walk->has_checksums && !record->body.left;
    if (is_misshapen || record->attached.size > INT64_MAX - record->attached.offset)
        walk->end = WALK_IS_DAMAGED;
    else if (record->type == RECORD_COMPRESSED)
        decompress(walk, body);
    else if (record->type == RECORD_COMPRESSED2)
        decompress(walk, bytes_take_part(&body, bytes_u64(&body)));
    else
        pass_on(walk, record);
}

/* Returns the position of the first byte that is no part of a whole record. */
static uint64_t read_section(struct walk *walk, int descriptor, uint64_t at, uint64_t end)
{
    for (uint64_t before = UINT64_MAX; at != before && at < end && !walk->end;) {
        before = at;
        ssize_t size = pread(descriptor, walk->plain, at_most(end - at, BUFFER_SIZE), (off_t)at);
        struct bytes bytes = {walk->plain, size > 0 ? (size_t)size : 0, walk->is_swapped, false};
        for (struct stored_record record = {0}; !record.attached.size && take_next(walk, &bytes, &record);) {
            record.offset = at + RECORD_HEADER_SIZE;
            take_plain(walk, &record);
            at += record.size + record.attached.size;
        }
    }
    return at;
}

static enum walk_end run(const struct perf_file *file, struct perf_section section, bool decompresses,
                         record_visitor *visit, void *context)
{
    struct walk *walk = calloc(1, sizeof(*walk));
    if (!walk)
        return WALK_LACKS_MEMORY;
    walk->visit = visit;
    walk->context = context;
    walk->is_swapped = file->is_swapped;
    if (decompresses && !(walk->decompressor = ZSTD_createDCtx()))
        walk->end = WALK_LACKS_MEMORY;

    struct stat status = {0};
    fstat(file->descriptor, &status);
    uint64_t end = section.size ? section.offset + section.size : (uint64_t)status.st_size;
    bool is_cut = read_section(walk, file->descriptor, section.offset, end) != end || walk->decompressed_size ||
                  (walk->has_checksums && walk->is_inside_frame);
    enum walk_end result = walk->end                     ? walk->end
                           : walk->ends_with_full_record ? WALK_IS_UNFLUSHED
                           : is_cut                      ? WALK_IS_CUT
                                                         : WALK_IS_WHOLE;
    ZSTD_freeDCtx(walk->decompressor);
    free(walk);
    return result;
}

enum walk_end walk_records(const struct perf_file *file, struct perf_section section, record_visitor *visit,
                           void *context)
{
    return run(file, section, true, visit, context);
}

enum walk_end walk_plain_records(const struct perf_file *file, record_visitor *visit, void *context)
{
    return run(file, file->header.data, false, visit, context);
}
