/* Reads input that may be packed with xz, gzip or zstd. */
#pragma once

#include "os/input.h"

chunk_reader unpack;

/* Whether it is a regular file that unpacks to a perf recording. It is then at its start, else where it was. */
bool is_packed_recording(int descriptor);
