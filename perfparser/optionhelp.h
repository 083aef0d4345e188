/* The help for the parser's options, which `open` and `convert` take too. */
#ifndef OPTIONHELP_H
#define OPTIONHELP_H

#define CHARGE_HELP(kinds) "What to show as off-CPU time: any of " kinds ", or none (default: all)."
#define FOLD_HELP "Merge equal stacks within this time, such as 500us; 0 merges none (default: 5ms)."
#define ESTIMATE_HELP "Without softirq tracepoints, estimate softirq time from clock samples."

#endif
