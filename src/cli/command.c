#include "cli/command.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

void complain(const char *subject, const char *cause)
{
    fputs("hotspot-softirq: ", stderr);
    for (; *subject; subject++)
        fputc(iscntrl((unsigned char)*subject) ? '?' : *subject, stderr);
    fprintf(stderr, ": %s\n", cause);
}

const char *choose_recording(const char *input_option, int operand_count, char **operands)
{
    if (operand_count > (input_option ? 0 : 1)) {
        complain(operands[operand_count - 1], "Only one recording can be given.");
        return NULL;
    }
    if (input_option)
        return input_option;
    return operand_count ? operands[0] : DEFAULT_RECORDING;
}

struct offcpu_survey *survey_recording(const char *path, const struct survey_options *options)
{
    int descriptor = strcmp(path, "-") == 0 ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) {
        complain(path, strerror(errno));
        return NULL;
    }

    char error[256];
    struct offcpu_survey *survey = survey_file(descriptor, options, error, sizeof(error));
    if (!survey)
        complain(path, error);
    close(descriptor);
    return survey;
}
