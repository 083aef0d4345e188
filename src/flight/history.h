/*
 * The latest transcript, in compressed segments of about a second. Each has the names that its samples need. What
 * leaves at the old end goes through a roster, so that any cut that is left can be the start of a recording.
 */
#pragma once

#include "base/cursor.h"
#include "flight/roster.h"
#include "record/tape.h"

#define MAX_HISTORY_MB 128
#define CUTS_PER_SEGMENT 8

struct history_segment {
    struct history_segment *next;
    uint64_t cuts[CUTS_PER_SEGMENT];
    size_t cut_count;
    size_t tape_size;  /* before compression */
    size_t names_size; /* likewise; they follow the tape */
    size_t size;
    unsigned char *bytes;
};

/* A tape in memory that grows. A zeroed one is empty. */
struct reel {
    struct tape tape;
    struct array bytes;
    bool out_of_memory;
};

/* The reel must not move afterwards. */
struct transcript reel_transcript(struct reel *reel);
struct bytes reel_content(const struct reel *reel);
void reel_clear(struct reel *reel);

/* Zero it, and set the roster's first. */
struct history {
    struct roster roster; /* at the start of the oldest segment */
    struct history_segment *oldest;
    struct history_segment *newest;
    size_t size;

    struct reel reel;            /* what has come since the newest */
    struct history_segment open; /* only its cuts */
    struct array room;           /* for a segment that is played */
    ZSTD_CCtx *compressor;
    ZSTD_DCtx *decompressor;
    bool out_of_memory;
};

void history_deinit(struct history *history);

bool history_is_segment_full(const struct history *history);
/* Ends the open segment, with the names of its samples. */
void history_seal(struct history *history, struct text names);
/* The caller has put it on the reel. */
void history_note_cut(struct history *history, uint64_t time);
/* Drops the segments that a start at `time` does not need. Returns false if the limit on memory has cost more. */
bool history_forget_before(struct history *history, uint64_t time);

/* The latest cut up to that time, or else the earliest that is left */
uint64_t history_cut_before(const struct history *history, uint64_t time);
/* Plays all that follows the roster. `take_names` gets those of the segments with a cut from `start` on. */
void history_play(struct history *history, uint64_t start, const struct transcript *next,
                  void (*take_names)(void *context, struct text names));
