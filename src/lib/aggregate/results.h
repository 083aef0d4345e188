/*
 * All that a printer may read: the summary of a recording, and what is derived from one or several. The installed
 * headers show only a part of it, and do not grow: a new result is added here, and reaches programs as JSON.
 */
#pragma once

#include "aggregate/summary.h"
#include "aggregate/threadgroups.h"
#include "aggregate/verdict.h"
