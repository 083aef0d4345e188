#include "symbols/demangle.h"

#include <libiberty/demangle.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

char *demangle(const char *name)
{
    /* As in "NAME@plt" */
    const char *ending = strchrnul(name, '@');
    char *symbol = strndup(name, (size_t)(ending - name));
    char *plain = symbol ? cplus_demangle(symbol, DMGL_AUTO | DMGL_PARAMS) : NULL;
    char *result;
    if (!symbol || asprintf(&result, "%s%s", plain ? plain : symbol, ending) < 0)
        result = NULL;
    free(symbol);
    free(plain);
    return result;
}
