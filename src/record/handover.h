/* Makes a finished recording readable without root, and on another machine. */
#pragma once

#include <stdbool.h>

/* Saves the kernel's symbols beside it. Under sudo, both files go to the user who called. A failure is a warning. */
void hand_over(const char *recording, bool has_kernel_symbols);
