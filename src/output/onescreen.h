/* Lays the default report out on one screen. */
#pragma once

#include "output/gloss.h"

#define SCREEN_LINES 45

/* The opening's sections are printed whole. The threads, softirqs, locks and messages share the lines that are left. */
bool print_screen(struct page *page, const struct summary *summary, section_printer *const *opening);
