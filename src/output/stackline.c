#include "output/stackline.h"

#include <string.h>

void add_stack_line(struct grid_row *row, const char *innermost)
{
    if (!innermost)
        return;
    grid_add_below(row, "%s", *row->below ? "\n" : "");
    int room = LINE_WIDTH;
    for (const char *separator = STACK_INDENT "in "; *innermost; separator = " < ") {
        int length = (int)strcspn(innermost, ";");
        int shown = bytes_in_width(innermost, (size_t)length, LINE_WIDTH / 2);
        room -= (int)strlen(separator) + width_of_bytes(innermost, (size_t)shown) +
                (shown < length ? (int)strlen("...") : 0);
        if (room < 0)
            return;
        grid_add_below(row, "%s%.*s%s", separator, shown, innermost, shown < length ? "..." : "");
        innermost += length + (innermost[length] == ';');
    }
}
