#include "perfdata/writer.h"

#include "perfdata/perffile.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* A reader holds a frame's records back until it has their checksum. A frame ends with the round that passes this. */
#define FULL_FRAME_SIZE (8 << 20)

static const struct perf_event_header end_of_round = {RECORD_FINISHED_ROUND, 0, sizeof(end_of_round)};

struct __attribute__((packed)) event_entry {
    unsigned char attributes[PERF_ATTR_SIZE_VER5];
    struct perf_section ids;
};

struct file_start {
    struct file_header header;
    uint64_t ids[MAX_FILE_EVENTS];
    struct event_entry events[MAX_FILE_EVENTS];
};

static bool write_at(const struct writer *writer, uint64_t offset, const void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t count = pwrite(writer->descriptor, (const char *)bytes + done, size - done, (off_t)(offset + done));
        if (count < 0)
            return false;
        done += (size_t)count;
    }
    return true;
}

static bool write_header(const struct writer *writer, struct feature_set feature_bits)
{
    const struct file_header header = {
        PERF_FILE_MAGIC,
        sizeof(header),
        sizeof(struct event_entry),
        {offsetof(struct file_start, events), (1 + writer->description.own_event_count) * sizeof(struct event_entry)},
        {sizeof(struct file_start), writer->data_size},
        .features = feature_bits,
    };
    return write_at(writer, 0, &header, sizeof(header));
}

static bool note_error(struct writer *writer, int error)
{
    writer->error = writer->error ? writer->error : error;
    return false;
}

bool writer_open(struct writer *writer, const char *path)
{
    struct file_start start = {0};
    for (size_t i = 0; i <= writer->description.own_event_count; i++) {
        const struct perf_event_attr event = file_event(&writer->description, i);
        start.ids[i] = i + 1;
        memcpy(start.events[i].attributes, &event, sizeof(start.events[i].attributes));
        start.events[i].ids =
            (struct perf_section){offsetof(struct file_start, ids) + i * sizeof(uint64_t), sizeof(uint64_t)};
    }
    writer->descriptor = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (writer->descriptor < 0 || !write_at(writer, 0, &start, sizeof(start)))
        return note_error(writer, errno);
    writer->unsaved = open_memstream(&writer->unsaved_bytes.bytes, &writer->unsaved_bytes.size);
    if (!writer->unsaved || !compressor_init(&writer->compressor, writer->unsaved, true))
        return note_error(writer, ENOMEM);
    return true;
}

bool writer_close(struct writer *writer)
{
    if (writer->unsaved)
        fclose(writer->unsaved);
    free(writer->unsaved_bytes.bytes);
    free(writer->features.bytes);
    compressor_deinit(&writer->compressor);
    if (writer->descriptor >= 0 && close(writer->descriptor))
        note_error(writer, errno);
    return !writer->error;
}

void *writer_add(struct writer *writer, size_t size)
{
    /* Nothing is saved any more. */
    if (writer->error)
        return writer->compressor.chunk;
    writer->has_open_round = true;
    writer->frame_size += size;
    return compressor_add(&writer->compressor, size);
}

void writer_add_uncompressed(struct writer *writer, const struct perf_event_header *record)
{
    if (!writer->error)
        fwrite(record, record->size, 1, writer->unsaved);
}

/*
 * The checksum gets a compressed record of its own: if a frame were one record, damage to its type could hide all of
 * it. perf refuses a compressed record without content, so this one holds the end of the round.
 */
static void end_frame(struct writer *writer)
{
    if (!writer->frame_size)
        return;
    compressor_write(&writer->compressor, ZSTD_e_flush);
    memcpy(writer_add(writer, sizeof(end_of_round)), &end_of_round, sizeof(end_of_round));
    compressor_write(&writer->compressor, ZSTD_e_end);
    writer->frame_size = 0;
    writer->has_open_round = false;
}

void writer_end_round(struct writer *writer)
{
    if (writer->frame_size >= FULL_FRAME_SIZE)
        end_frame(writer);
    if (!writer->has_open_round)
        return;
    writer->has_open_round = false;
    compressor_write(&writer->compressor, ZSTD_e_flush);
    writer_add_uncompressed(writer, &end_of_round);
}

/* Their blocks are the file's already, so a full disk has room for them. */
static void restore_features(const struct writer *writer, uint64_t offset)
{
    if (!ftruncate(writer->descriptor, (off_t)(offset + writer->features.size)) &&
        write_at(writer, offset, writer->features.bytes, writer->features.size))
        write_header(writer, writer->feature_bits);
}

bool writer_save(struct writer *writer)
{
    end_frame(writer);
    if (writer->error || writer->compressor.has_failed)
        return note_error(writer, ENOMEM);
    uint64_t offset = sizeof(struct file_start) + writer->data_size;
    size_t records_size = (size_t)ftell(writer->unsaved);
    const struct feature_set bits = write_features(&writer->description, offset + records_size, writer->unsaved);
    const struct saved_bytes *unsaved = &writer->unsaved_bytes;
    char *features = fflush(writer->unsaved) || ferror(writer->unsaved) ? NULL : malloc(unsaved->size - records_size);
    if (!features)
        return note_error(writer, ENOMEM);

    if (!write_header(writer, (struct feature_set){0}) || !write_at(writer, offset, unsaved->bytes, unsaved->size)) {
        note_error(writer, errno);
        restore_features(writer, offset);
        free(features);
        return false;
    }
    free(writer->features.bytes);
    writer->features = (struct saved_bytes){features, unsaved->size - records_size};
    memcpy(features, unsaved->bytes + records_size, writer->features.size);
    writer->data_size += records_size;
    writer->feature_bits = bits;
    rewind(writer->unsaved);
    return write_header(writer, bits) || note_error(writer, errno);
}
