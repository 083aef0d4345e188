/* What the figures mean, in words that the table and the JSON share. */
#pragma once

#include "output/formats.h"

struct sentence {
    char text[1280];
};

struct sentence finding_sentence(const struct summary *summary, const struct finding *finding);
const char *cause_name(enum cause cause);

/* Empty for VERDICT_UNKNOWN, whose name is NULL. */
struct sentence verdict_sentence(const struct comparison *comparison);
const char *verdict_name(enum verdict verdict);
/* The verdict, for a row that has made up much of the change; else NULL. */
const char *verdict_of_row(const struct comparison *comparison, const struct offcpu_difference *difference);
/* Why a fall or a rise may be no gain or loss; or NULL. */
const char *comparison_caution(const struct comparison *comparison);
