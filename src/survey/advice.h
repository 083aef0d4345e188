/* What a survey has to tell the user about the recording, and how to make a better one. */
#ifndef OFFCPU_SURVEY_ADVICE_H
#define OFFCPU_SURVEY_ADVICE_H

#include "survey/survey.h"

#define RECORD_COMMAND "hotspot-softirq record -- COMMAND"

bool survey_is_lower_bound(const struct offcpu_survey *survey);
void survey_advise(struct offcpu_survey *survey);

#endif
