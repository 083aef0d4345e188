/* A stack as one line: "in write < reply < main". */
#pragma once

#include "output/grid.h"

#define STACK_INDENT "    "

/* Below the row, as many functions as fit. `innermost` is from stack_line_of(), and may be NULL. */
void add_stack_line(struct grid_row *row, const char *innermost);
