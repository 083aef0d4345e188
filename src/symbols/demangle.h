/* The names of C++ and Rust, as their programmers wrote them. */
#pragma once

/* The caller frees it. Any other name comes back as it is, and NULL when out of memory. */
char *demangle(const char *name);
