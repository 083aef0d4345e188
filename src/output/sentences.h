/* What the figures mean, in words that the table and the JSON share. */
#pragma once

#include "output/cells.h"
#include "output/formats.h"

struct sentence {
    char text[1280];
};

struct sentence finding_sentence(const struct summary *summary, const struct finding *finding);
struct sentence incident_sentence(const struct listed_incident *listed);
/* In a few words, such as "for a CPU behind gzip (pid 7)" */
struct label_text part_phrase(const struct incident_part *part);

/* Empty for VERDICT_UNKNOWN, whose name is NULL. */
struct sentence verdict_sentence(const struct comparison *comparison);
const char *verdict_name(enum verdict verdict);
/* The verdict, for a row that has made up much of the change; else NULL. */
const char *verdict_of_row(const struct comparison *comparison, const struct offcpu_difference *difference);
/* Why a fall or a rise may be no gain or loss; or NULL. */
const char *comparison_caution(const struct comparison *comparison);

/* For the files that make sentences */

#define MAX_FUNCTION_WIDTH 60
#define FSYNC_CURE "sync less often or in batches, sync in another thread, or use a faster disk"
#define MEMORY_LIMIT_CURE "raise that limit, or use less memory"

__attribute__((format(printf, 2, 3))) void say(struct sentence *sentence, const char *format, ...);
/* Such as "55.1 ms" */
struct cell amount(double ns);
const char *cure_for(enum cause cause);
/* The stack may be NULL. */
bool is_in_fsync(const char *stack);

struct sentence total_sentence(const struct summary *summary, const struct finding *finding);
struct sentence tail_sentence(const struct summary *summary, const struct finding *finding);
