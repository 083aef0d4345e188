/*
 * Writes one part of a recording anew, in the same mode and order, with call chains in place of stack dumps. A record
 * is compressed if it was. Errors of writing stay in the stream.
 */
#pragma once

#include "perfdata/compressor.h"
#include "perfdata/fields.h"
#include "perfdata/samplestack.h"

struct copy {
    const struct recording *recording;
    const struct recording_part *part;
    bool keeps_dumps;
    FILE *out;
    struct compressor compressor;
    bool has_compressed;
    struct file_header header;
};

/* Whether its samples can hold the memory or the registers of a program. */
bool has_dumps(const struct recording *recording);

/* Unless the recording is in pipe mode, `out` must be a new file. Returns false when out of memory. */
bool copy_begin(struct copy *copy, const struct recording *recording, const struct recording_part *part,
                bool keeps_dumps, FILE *out);

void copy_record(struct copy *copy, const struct stored_record *record);
/* With these user frames in its chain, and without its registers and its dump. */
void copy_sample(struct copy *copy, const struct stored_record *record, const struct stored_sample *sample,
                 const struct sample_stack *stack);

/* A part that was cut stays so for its readers. `names` take the place of its own. Returns false when out of memory. */
bool copy_end(struct copy *copy, enum walk_end end, const struct array *names);
