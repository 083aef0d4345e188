#include "cli/perfresult.h"

#include "cli/command.h"
#include "model/error.h"
#include "model/rows.h"

#include <stdio.h>

#define NS_PER_MS 1e6
/* /proc/stat counts in hundredths of a second, so a share of less would be noise. */
#define SMALLEST_MACHINE_TIME_NS 100000000

/* All softirq rows as one. Its method is that of the largest. */
static struct offcpu_row sum_softirqs(const struct offcpu_survey *first_pass)
{
    struct offcpu_row sum = {.method = OFFCPU_DECLINED};
    struct error_sum error = {0};
    const struct offcpu_row *row;
    for (size_t i = 0; (row = offcpu_survey_row(first_pass, i)) && row->kind == OFFCPU_SOFTIRQ; i++) {
        uint64_t max_missing_ns = details_of_row(row)->max_missing_ns;
        sum.method = i ? sum.method : row->method;
        sum.total_ns += row->total_ns;
        error_add_shared(&error, (double)row->error_ns + (double)max_missing_ns);
        sum.is_lower_bound |= row->is_lower_bound && !max_missing_ns;
    }
    sum.error_ns = (uint64_t)error_bound(error);
    if (sum.method == OFFCPU_MEASURED && sum.error_ns)
        sum.method = OFFCPU_ESTIMATED;
    return sum;
}

static void print_result(const struct offcpu_survey *first_pass, uint64_t machine_ns)
{
    const struct offcpu_row sum = sum_softirqs(first_pass);
    if (sum.method == OFFCPU_DECLINED) {
        fputs("No softirq time was found", stderr);
    } else {
        fprintf(stderr, "Softirq time: %s%.1f ms, %s", sum.is_lower_bound ? "at least " : "",
                (double)sum.total_ns / NS_PER_MS, offcpu_method_name(sum.method));
        if (sum.error_ns)
            fprintf(stderr, " to within %.1f ms", (double)sum.error_ns / NS_PER_MS);
        if (offcpu_survey_row_bias(first_pass, 0))
            fprintf(stderr, " (%s)", offcpu_survey_row_bias(first_pass, 0));
    }
    /* Most kernels only sample that time at their ticks, and can find less than there was. */
    if (sum.method != OFFCPU_DECLINED && machine_ns >= SMALLEST_MACHINE_TIME_NS && sum.total_ns <= machine_ns)
        fprintf(stderr, "; about %.0f%% of the machine's %.0f ms (/proc/stat).\n",
                100 * (double)sum.total_ns / (double)machine_ns, (double)machine_ns / NS_PER_MS);
    else
        fprintf(stderr, "; /proc/stat estimates %.0f ms for the whole machine.\n", (double)machine_ns / NS_PER_MS);

    const struct offcpu_message *message;
    for (size_t i = 0; (message = offcpu_survey_message(first_pass, i)); i++) {
        if (message->severity == OFFCPU_WARNING)
            fprintf(stderr, "%s: %s\n", offcpu_severity_name(message->severity), message->text);
    }
}

void print_perf_result(const char *path, int descriptor, uint64_t machine_ns)
{
    struct chosen_kallsyms kallsyms;
    struct offcpu_survey *first_pass = read_recording(
        path, descriptor, &(struct pass_options){.kallsyms = choose_kernel_symbols(&kallsyms, NULL, path, descriptor)});
    kallsyms_close(&kallsyms);
    if (first_pass)
        print_result(first_pass, machine_ns);
    offcpu_survey_free(first_pass);
}
