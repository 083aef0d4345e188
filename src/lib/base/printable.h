/*
 * Anything can be in a name, and names end up in JSON and on terminals. A printable text is UTF-8 that cannot move a
 * cursor or turn a line around: each byte of a control character, a bidirectional control, a line separator or a broken
 * sequence is spelled \xNN. So is a backslash, which lets the name be told from its spelling. No locale matters.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define PRINTABLE_SIZE(length) (4 * (length) + 1)
/* Returns the end of `printable`, where it has put a zero. */
char *make_printable(char *printable, const char *name, size_t length);
/* The number of leading bytes that a terminal can be given as they are. Backslashes are among them. */
size_t harmless_prefix(const char *text, size_t length);

/* The size of a printable text's first character, or of the \xNN that it starts with. */
size_t character_size(const char *printable);
/* The most leading bytes, up to `size`, that end between characters. */
size_t whole_characters(const char *printable, size_t size);

/* A user may give a name as it is, or copy its spelling. Returns what follows it, or NULL if it is not the start. */
const char *skip_name(const char *printable, const char *name);
bool contains_name(const char *printable, const char *name);
