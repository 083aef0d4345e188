#include "perfdata/compressor.h"

#include "perfdata/perffile.h"

/* To zstd, so many zeros are a block without content. */
#define EMPTY_BLOCK_SIZE 3

bool compressor_init(struct compressor *compressor, FILE *out, bool has_checksums)
{
    compressor->out = out;
    compressor->has_failed = false;
    compressor->chunk_size = 0;
    if (!(compressor->context = ZSTD_createCCtx()))
        return false;
    ZSTD_CCtx_setParameter(compressor->context, ZSTD_c_compressionLevel, COMPRESSION_LEVEL);
    ZSTD_CCtx_setParameter(compressor->context, ZSTD_c_checksumFlag, has_checksums);
    return true;
}

void compressor_deinit(struct compressor *compressor)
{
    ZSTD_freeCCtx(compressor->context);
}

void *compressor_add(struct compressor *compressor, size_t size)
{
    if (compressor->chunk_size + size > sizeof(compressor->chunk))
        compressor_write(compressor, ZSTD_e_flush);
    compressor->chunk_size += size;
    return compressor->chunk + compressor->chunk_size - size;
}

static void write_record(struct compressor *compressor, ZSTD_EndDirective directive, bool fills)
{
    struct {
        struct perf_event_header header;
        unsigned char bytes[UINT16_MAX - sizeof(struct perf_event_header)];
    } record;
    _Static_assert(sizeof(record.bytes) >= ZSTD_COMPRESSBOUND(MAX_CHUNK_SIZE), "a chunk fits a record");
    ZSTD_inBuffer in = {compressor->chunk, compressor->chunk_size, 0};
    ZSTD_outBuffer out = {record.bytes, sizeof(record.bytes), 0};
    compressor->chunk_size = 0;
    if (!in.size || compressor->has_failed)
        return;
    compressor->has_failed = ZSTD_compressStream2(compressor->context, &out, &in, directive);
    size_t padding = fills ? (out.size - out.pos) / EMPTY_BLOCK_SIZE * EMPTY_BLOCK_SIZE : 0;
    memset(record.bytes + out.pos, 0, padding);
    record.header =
        (struct perf_event_header){RECORD_COMPRESSED, 0, (uint16_t)(sizeof(record.header) + out.pos + padding)};
    fwrite(&record, record.header.size, 1, compressor->out);
}

void compressor_write(struct compressor *compressor, ZSTD_EndDirective directive)
{
    write_record(compressor, directive, false);
}

void compressor_write_full_record(struct compressor *compressor)
{
    /* perf refuses a compressed record without content. */
    const struct perf_event_header end_of_round = {RECORD_FINISHED_ROUND, 0, sizeof(end_of_round)};
    memcpy(compressor_add(compressor, sizeof(end_of_round)), &end_of_round, sizeof(end_of_round));
    write_record(compressor, ZSTD_e_flush, true);
}
