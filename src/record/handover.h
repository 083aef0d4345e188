/* Makes a finished recording readable without root, and on another machine. */
#ifndef RECORD_HANDOVER_H
#define RECORD_HANDOVER_H

#include <stdbool.h>

/* Saves the kernel's symbols beside it. Under sudo, both files go to the user who called. A failure is a warning. */
void hand_over(const char *recording, bool has_kernel_symbols);

#endif
