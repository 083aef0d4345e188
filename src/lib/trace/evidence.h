/* Gives the second pass's inquiry what the threads did during the incidents. */
#pragma once

#include "sums/sum.h"
#include "trace/secondpass.h"

void evidence_note(struct second_pass *pass, const struct span *span, enum doing_type type);
/* All but its waits, which come with their stacks and culprits by way of second_pass_send(). */
void evidence_note_sum(struct second_pass *pass, const struct sum *sum);

bool evidence_wants_tick(struct second_pass *pass, const struct event *tick);
/* Takes the current event. `softirq` is the row of the one that it fell into, or NULL. */
void evidence_note_tick(struct second_pass *pass, const struct context *context, const struct offcpu_row *softirq);

/* All that began before this time has been noted. */
void evidence_advance(struct second_pass *pass, uint64_t time);
