/* Makes one finding of the incidents that have one cause, and one of each bad window. */
#pragma once

#include "aggregate/findings.h"

/* The costliest first. Returns their number. */
size_t tail_findings_of(const struct summary *summary, struct finding findings[MAX_FINDINGS]);
/* Appends those of the worst windows whose cause no earlier finding has. Returns the new number. */
size_t add_window_findings(const struct summary *summary, struct finding findings[MAX_FINDINGS], size_t count);
