#include "cli/stream.h"

#include <endian.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#define MAGIC "QPERFSTREAM"
#define HEADER_SIZE 16
#define LENGTH_SIZE 4
#define PROGRESS_TYPE 9
#define PROGRESS_SIZE 9

bool is_converted_file(const char *path)
{
    char start[sizeof(MAGIC)];
    FILE *file = fopen(path, "re");
    bool matches = file && fread(start, sizeof(start), 1, file) && memcmp(start, MAGIC, sizeof(start)) == 0;
    if (file)
        fclose(file);
    return matches;
}

/* A record is a little-endian length, a type, and big-endian fields. */
static void examine_head(struct stream_progress *progress)
{
    uint32_t length;
    memcpy(&length, progress->head, sizeof(length));
    length = le32toh(length);
    if (progress->head_size == LENGTH_SIZE && length != PROGRESS_SIZE) {
        progress->skipped = length;
        progress->head_size = 0;
    } else if (progress->head_size == LENGTH_SIZE + PROGRESS_SIZE) {
        uint64_t bits;
        memcpy(&bits, progress->head + LENGTH_SIZE + 1, sizeof(bits));
        bits = be64toh(bits);
        if (progress->head[LENGTH_SIZE] == PROGRESS_TYPE)
            memcpy(&progress->fraction, &bits, sizeof(bits));
        progress->head_size = 0;
    }
}

void stream_progress_feed(struct stream_progress *progress, const unsigned char *bytes, size_t size)
{
    if (!progress->has_passed_header)
        *progress = (struct stream_progress){.has_passed_header = true, .skipped = HEADER_SIZE};
    for (size_t at = 0; at < size;) {
        size_t skipped = progress->skipped < size - at ? progress->skipped : size - at;
        progress->skipped -= skipped;
        at += skipped;
        if (at < size) {
            progress->head[progress->head_size++] = bytes[at++];
            examine_head(progress);
        }
    }
}
