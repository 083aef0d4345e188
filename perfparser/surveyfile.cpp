#include "surveyfile.h"

#include "filereading.h"
#include "spool.h"
#include "surveyhook.h"

#include <QBuffer>

namespace
{

SurveyPointer survey(int descriptor, const survey_options &options)
{
    const Spool spool(descriptor);
    FileReading reading(spool.path());

    // In its statistics mode, PerfUnwind orders the events but opens no binary.
    SurveyHook hook(reading.header(), options);
    QBuffer statistics;
    statistics.open(QIODevice::WriteOnly);
    PerfUnwind unwind(&statistics, {}, {}, {}, {}, true);
    unwind.setHook(&hook);
    reading.feed(&unwind, options, [&] {
        return !options.reads_events_only && (reading.isCut() || offcpu_survey_needs_records(hook.survey()));
    });
    return hook.takeSurvey();
}

} // namespace

offcpu_survey *survey_file(int descriptor, const survey_options *options, char *error, size_t error_size)
{
    offcpu_survey *result = nullptr;
    runReading([&] { result = survey(descriptor, *options).release(); }, error, error_size);
    return result;
}
