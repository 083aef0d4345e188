/* Runs the command that the first argument names. */
#pragma once

struct command {
    const char *name; /* NULL ends the list */
    int (*run)(int argc, char **argv);
};

int dispatch(int argc, char **argv, const char *usage, const struct command *commands);
