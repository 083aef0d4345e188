/* The other programs that the commands run. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <sys/types.h>

/* Our parser lies beside this program. Prints the error and returns false if it does not. */
bool find_parser(char path[static PATH_MAX]);

/* `errors` is -1 to share ours. The child has no signal blocked. Returns an error number. */
int start_program(pid_t *child, char *const *command, int output, int errors);
/* Cuts what the command prints to the size of `text`. Returns an error number. */
int read_output(char *const *command, char *text, size_t size);
