/* The values of --charge and --fold. The header is C, because `hotspot-softirq open` checks them too. */
#ifndef CHARGEOPTIONS_H
#define CHARGEOPTIONS_H

#include "offcpu.h"

#ifdef __cplusplus
extern "C" {
#endif

#define CHARGE_HELP "What to show as off-CPU time: any of softirq,hardirq,lock, or none (default: all)."
#define FOLD_HELP "Merge equal stacks within this time, such as 500us; 0 merges none (default: 5ms)."
#define ESTIMATE_HELP "Without softirq tracepoints, estimate softirq time from clock samples."

/* Both return NULL, or a message that says what is expected. */
const char *parse_charge_option(const char *value, struct offcpu_charge_options *options);
const char *parse_fold_option(const char *value, struct offcpu_charge_options *options);

#ifdef __cplusplus
}
#endif

#endif
