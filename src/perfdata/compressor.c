#include "perfdata/compressor.h"

#include "perfdata/perffile.h"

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

void compressor_write(struct compressor *compressor, ZSTD_EndDirective directive)
{
    struct {
        struct perf_event_header header;
        unsigned char bytes[ZSTD_COMPRESSBOUND(MAX_CHUNK_SIZE)];
    } record;
    ZSTD_inBuffer in = {compressor->chunk, compressor->chunk_size, 0};
    ZSTD_outBuffer out = {record.bytes, sizeof(record.bytes), 0};
    compressor->chunk_size = 0;
    if (!in.size || compressor->has_failed)
        return;
    compressor->has_failed = ZSTD_compressStream2(compressor->context, &out, &in, directive);
    record.header = (struct perf_event_header){RECORD_COMPRESSED, 0, (uint16_t)(sizeof(record.header) + out.pos)};
    fwrite(&record, record.header.size, 1, compressor->out);
}
