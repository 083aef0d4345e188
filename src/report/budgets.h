/* The table that opens a report: where the busiest threads' time went. */
#ifndef REPORT_BUDGETS_H
#define REPORT_BUDGETS_H

#include "report/formats.h"

bool print_budgets(struct page *page, const struct offcpu_statement *statement);

#endif
