#include "perfdata/storednames.h"

#include "base/saturate.h"
#include "os/files.h"
#include "perfdata/walk.h"

#define NAMES_MAGIC 0x53454d414e515348 /* HSQNAMES */
#define PIECE_SIZE 32768

/* A pipe's last record, so that the names are found without reading all others. */
struct footer {
    struct perf_event_header header;
    uint64_t size; /* of the records with the names, whose `misc` counts their padding */
    uint64_t magic;
};

static bool load_from_pipe(const struct perf_file *file, struct array *bytes)
{
    struct stat status;
    struct footer footer;
    uint64_t end = fstat(file->descriptor, &status) ? UINT64_MAX : (uint64_t)status.st_size - sizeof(footer);
    if (!read_at(file->descriptor, &footer, sizeof(footer), end) || footer.magic != NAMES_MAGIC)
        return false;
    struct array room = {0};
    struct bytes records = perf_file_load(file, (struct perf_section){end - footer.size, footer.size}, &room);
    while (records.left) {
        struct stored_record record = take_stored_record(&records);
        size_t size = saturating_difference(record.body.left, record.misc);
        void *piece = size ? array_extend(bytes, size, 1) : NULL;
        if (piece)
            bytes_copy(&record.body, piece, size);
    }
    array_deinit(&room);
    return true;
}

bool load_stored_names(const struct perf_file *file, struct array *bytes)
{
    struct perf_section section;
    if (file->is_pipe)
        return load_from_pipe(file, bytes);
    return perf_file_feature(file, FEATURE_NAMES, &section) &&
           load_at(file->descriptor, bytes, section.size, section.offset);
}

void write_names_into_pipe(const struct array *bytes, FILE *out)
{
    struct footer footer = {{RECORD_NAMES, 0, sizeof(footer)}, 0, NAMES_MAGIC};
    for (size_t done = 0; done < bytes->count; done += PIECE_SIZE) {
        size_t size = at_most(bytes->count - done, PIECE_SIZE);
        const struct perf_event_header header = {RECORD_NAMES, (uint16_t)(round_to_words(size) - size),
                                                 (uint16_t)(sizeof(header) + round_to_words(size))};
        fwrite(&header, sizeof(header), 1, out);
        fwrite((const char *)bytes->items + done, size, 1, out);
        fwrite(&(uint64_t){0}, 1, header.misc, out);
        footer.size += header.size;
    }
    fwrite(&footer, sizeof(footer), 1, out);
}
