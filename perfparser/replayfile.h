/* Reads a file a second time, for a ledger that needs stacks. The header is C, for the hotspot-softirq command. */
#ifndef REPLAYFILE_H
#define REPLAYFILE_H

#include "offcpuledger.h"
#include "surveyfile.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Takes what survey_file() took. On failure, returns false with the cause in `error`. */
bool replay_file(int descriptor, const struct survey_options *options, struct offcpu_ledger *ledger, char *error,
                 size_t error_size);

#ifdef __cplusplus
}
#endif

#endif
