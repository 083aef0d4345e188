/* What a survey has to tell the user about lock waits. */
#ifndef OFFCPU_SURVEY_LOCKADVICE_H
#define OFFCPU_SURVEY_LOCKADVICE_H

#include "survey/survey.h"

bool survey_lacks_many_waits(const struct offcpu_survey *survey);
void survey_advise_on_locks(struct offcpu_survey *survey);

#endif
