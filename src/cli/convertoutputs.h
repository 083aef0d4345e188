/* Where the conversions go. */
#pragma once

#include "os/arguments.h"

#include <stdbool.h>

/*
 * Names one output for each input. `kallsyms` is a further input, or NULL. `wanted` is NULL, a file or a folder. Prints
 * the error and returns false if two would share a name, or if one would replace an input or something that is no file.
 */
bool name_outputs(char *const *inputs, size_t count, const char *kallsyms, const char *wanted,
                  struct arguments *outputs);
