/* Tells the user where softirq time that was not measured comes from, and how far to trust it. */
#ifndef OFFCPU_SURVEY_CAVEATS_H
#define OFFCPU_SURVEY_CAVEATS_H

#include "survey/survey.h"

void survey_add_caveats(struct offcpu_survey *survey);

#endif
