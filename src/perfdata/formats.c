#include "perfdata/formats.h"

#include "offcpu.h"

#include <stdlib.h>

static bool take_formats(struct bytes *data, const char *system, format_visitor *visit, void *context)
{
    for (uint32_t count = bytes_u32(data); count && !data->has_overrun; count--) {
        struct bytes text = bytes_take_part(data, bytes_u64(data));
        data->has_overrun |= visit && !data->has_overrun && !visit(context, system, text);
    }
    return !data->has_overrun;
}

struct bytes walk_formats(struct bytes data, format_visitor *visit, void *context)
{
    /* The magic number with the version, the byte order, and the sizes of a long and of a page */
    bytes_string(&data);
    bytes_take(&data, 2 + sizeof(uint32_t));
    for (int header = 0; header < 2; header++) {
        bytes_string(&data);
        bytes_take(&data, bytes_u64(&data));
    }
    take_formats(&data, "ftrace", visit, context);
    for (uint32_t count = bytes_u32(&data); count && take_formats(&data, bytes_string(&data), visit, context);)
        count--;
    return bytes_take_part(&data, bytes_u32(&data));
}

static char *text_after(char *line, const char *key)
{
    char *found = strstr(line, key);
    return found ? found + strlen(key) : NULL;
}

/* As in "field:__data_loc char[] name;	offset:8;	size:4;" or "field:char comm[16]; ..." */
static bool add_field(struct event_format *format, char *line)
{
    const char *offset = text_after(line, "offset:");
    const char *size = text_after(line, "size:");
    struct offcpu_field *field = offset && size ? array_append(&format->fields, sizeof(*field)) : NULL;
    if (!field)
        return !offset || !size;
    field->offset = (uint32_t)strtoul(offset, NULL, 10);
    field->size = (uint32_t)strtoul(size, NULL, 10);

    char *end = line + strcspn(line, ";");
    char *bracket = end[-1] == ']' ? memrchr(line, '[', (size_t)(end - line)) : NULL;
    *(bracket ? bracket : end) = '\0';
    const char *blank = strrchr(line, ' ');
    field->name = blank ? blank + 1 : line;
    return true;
}

bool event_format_init(struct event_format *format, struct bytes text)
{
    *format = (struct event_format){strndup(text.left ? (const char *)text.at : "", text.left), .name = ""};
    for (char *rest = format->text, *line; (line = strsep(&rest, "\n"));) {
        line += strspn(line, " \t");
        if (strncmp(line, "name: ", strlen("name: ")) == 0)
            format->name = line + strlen("name: ");
        else if (strncmp(line, "ID: ", strlen("ID: ")) == 0)
            format->id = strtoull(line + strlen("ID: "), NULL, 10);
        else if (strncmp(line, "field:", strlen("field:")) == 0 && !add_field(format, line))
            return false;
    }
    return format->text;
}

void event_format_deinit(struct event_format *format)
{
    free(format->text);
    array_deinit(&format->fields);
}
