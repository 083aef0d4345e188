/* The little that the commands know of the stream that hotspot reads. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

bool is_converted_file(const char *path);

/* Picks the progress records out of a stream. A zeroed one is at the stream's start. */
struct stream_progress {
    bool has_passed_header;
    size_t skipped; /* bytes yet to skip */
    size_t head_size;
    unsigned char head[16];
    double fraction;
};

void stream_progress_feed(struct stream_progress *progress, const unsigned char *bytes, size_t size);
