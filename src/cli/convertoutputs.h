/* Where the conversions go. */
#ifndef CLI_CONVERTOUTPUTS_H
#define CLI_CONVERTOUTPUTS_H

#include "os/arguments.h"

#include <stdbool.h>

/*
 * Names one output for each input. `wanted` is NULL, a file or a folder. Complains and returns false if two would
 * share a name, or if one would replace an input or something that is no file.
 */
bool name_outputs(char *const *inputs, size_t count, const char *wanted, struct arguments *outputs);

#endif
