/* Reads input that may be packed with xz, gzip or zstd. */
#ifndef CLI_UNPACK_H
#define CLI_UNPACK_H

#include "os/input.h"

chunk_reader unpack;

#endif
