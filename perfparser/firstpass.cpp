#include "passes.h"

#include "filereading.h"
#include "firstpasshook.h"

extern "C" {
#include "perfdata/extent.h"
}

#include <QBuffer>

namespace
{

SurveyPointer firstPass(int descriptor, const pass_options &options)
{
    FileReading reading(descriptor);

    // In its statistics mode, PerfUnwind orders the events but opens no binary.
    FirstPassHook hook(reading.header(), options);
    uint64_t start = 0;
    uint64_t end = 0;
    if (read_extent(descriptor, &start, &end))
        hook.setExtent(start, end);
    QBuffer statistics;
    statistics.open(QIODevice::WriteOnly);
    PerfUnwind unwind(&statistics, sysrootOf(options), debugPathOf(options), {}, {}, true);
    if (options.expects_stacks)
        useKallsyms(&unwind, options);
    else
        unwind.setKallsymsPath({});
    hook.attach(&unwind);
    reading.feed(&unwind, options, [&] {
        return !options.reads_events_only && (reading.isCut() || offcpu_survey_needs_records(hook.survey()));
    });
    uint64_t time = 0;
    uint64_t wallTime = 0;
    if (read_wall_clock(descriptor, &time, &wallTime))
        offcpu_survey_set_wall_clock(hook.survey(), time, wallTime);
    return hook.takeSurvey();
}

} // namespace

offcpu_survey *read_first_pass(int descriptor, const pass_options *options, failure *failure)
{
    offcpu_survey *result = nullptr;
    runReading([&] { result = firstPass(descriptor, *options).release(); }, failure);
    return result;
}
