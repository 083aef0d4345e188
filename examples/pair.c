/* Feeds one softirq to liboffcpu. Build it with: cc pair.c $(pkg-config --cflags --libs offcpu) */
#include <inttypes.h>
#include <offcpu.h>
#include <stdio.h>

int main(void)
{
    const struct offcpu_field vec = {.name = "vec", .offset = 0, .size = 1};
    const struct offcpu_event events[] = {
        {.system = "irq", .name = "softirq_entry", .fields = &vec, .field_count = 1},
        {.system = "irq", .name = "softirq_exit", .fields = &vec, .field_count = 1},
    };
    const uint8_t net_rx = 3;
    const struct offcpu_record records[] = {
        {.event = 0, .place = {.time = 1000, .pid = 7, .tid = 7}, .payload = &net_rx, .payload_size = 1},
        {.event = 1, .place = {.time = 3500, .pid = 7, .tid = 7}, .payload = &net_rx, .payload_size = 1},
    };

    struct offcpu_survey *survey = offcpu_survey_new(&(struct offcpu_recording){.events = events, .event_count = 2});
    int failed = !survey;
    for (size_t i = 0; !failed && i < 2; i++)
        failed = offcpu_survey_feed(survey, &records[i]);
    failed = failed || offcpu_survey_finish(survey, 0);

    const struct offcpu_row *row;
    for (size_t i = 0; !failed && (row = offcpu_survey_row(survey, i)); i++)
        printf("%s: %" PRIu64 " ns, %s\n", row->name, row->total_ns, offcpu_method_name(row->method));
    offcpu_survey_free(survey);
    return failed;
}
