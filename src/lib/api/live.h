/* What only the live view needs of a ledger. */
#pragma once

#include "offcpuledger.h"

/*
 * Cuts the threads' times and the lock waits at the ends of an interval. Unlike a query's range, this leaves nothing
 * out: each interval counts where it ends. Call it once there is a survey, and again when `to` is known; 0 until then.
 */
void ledger_cut(struct offcpu_ledger *ledger, uint64_t from, uint64_t to);
