#include "cli/convertoutputs.h"

#include "os/errors.h"
#include "os/output.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#define SUFFIX ".perfparser"

static bool is_folder(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

static void name_after(const char *input, const char *folder, struct arguments *outputs)
{
    /* perf record --threads writes a folder. */
    size_t end = strlen(input);
    while (end > 1 && input[end - 1] == '/')
        end--;
    if (!folder) {
        arguments_add(outputs, "%.*s" SUFFIX, (int)end, input);
        return;
    }
    size_t start = end;
    while (start && input[start - 1] != '/')
        start--;
    const char *slash = folder[strlen(folder) - 1] == '/' ? "" : "/";
    arguments_add(outputs, "%s%s%.*s" SUFFIX, folder, slash, (int)(end - start), input + start);
}

static const char *fault_of(char *const *inputs, size_t count, const char *kallsyms, char *const *outputs, size_t index)
{
    for (size_t i = 0; i < index; i++) {
        if (strcmp(outputs[i], outputs[index]) == 0)
            return "Two recordings would get this name. Convert them apart, or without -o.";
    }
    struct stat output;
    if (lstat(outputs[index], &output) == 0 && !S_ISREG(output.st_mode))
        return "Only a regular file can be replaced.";
    const char *fault = output_fault(outputs[index], kallsyms);
    for (size_t i = 0; !fault && i < count; i++)
        fault = output_fault_for_recording(outputs[index], inputs[i]);
    return fault;
}

bool name_outputs(char *const *inputs, size_t count, const char *kallsyms, const char *wanted,
                  struct arguments *outputs)
{
    if (wanted && (!*wanted || strcmp(wanted, "-") == 0)) {
        print_error("-o", "It takes a file or a folder. hotspot-perfparser writes to standard output.");
        return false;
    }
    bool wants_folder = wanted && (count > 1 || wanted[strlen(wanted) - 1] == '/' || is_folder(wanted));
    for (size_t i = 0; i < count; i++) {
        if (wanted && !wants_folder) {
            arguments_add(outputs, "%s", wanted);
        } else if (strcmp(inputs[i], "-") == 0) {
            print_error("-", "Standard input needs -o FILE.");
            return false;
        } else {
            name_after(inputs[i], wanted, outputs);
        }
        const char *fault = fault_of(inputs, count, kallsyms, arguments_vector(outputs), i);
        if (fault) {
            print_error(arguments_vector(outputs)[i], fault);
            return false;
        }
    }

    if (wants_folder && !is_folder(wanted) && mkdir(wanted, ACCESSPERMS)) {
        print_error(wanted, errno == EEXIST ? "Several recordings need a folder." : strerror(errno));
        return false;
    }
    return true;
}
