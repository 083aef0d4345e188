/* Culprits, as tables, sentences and JSON show them. */
#pragma once

#include "output/cells.h"

#include <jansson.h>

/* Such as "nightly-backup (pid 812, backup.service)" */
struct label_text culprit_label(const struct blamed *by);
/* Such as "held by save_all in worker-* (pid 7)". Empty if nobody is known. */
struct label_text blame_phrase(const struct blamed *by);

/* JSON's null if nobody is known. */
json_t *known_culprit_object(const struct blamed *by);
/* Not for BLAME_MEMORY */
json_t *blame_object(const struct blame_line *line);
