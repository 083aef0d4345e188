/* Reads input that may be packed with xz, gzip or zstd. */
#pragma once

#include "os/input.h"

chunk_reader unpack;
