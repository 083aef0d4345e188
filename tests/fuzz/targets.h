/* Each gives a file of any content to code that the recorder runs as root, or that reads what it has written. */
#pragma once

void fuzz_binary(int descriptor);
void fuzz_jit_map(int descriptor);
void fuzz_perf_data(int descriptor);
/* The text, before it is compressed */
void fuzz_names(int descriptor);
