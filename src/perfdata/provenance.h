/* What a recording's header says of its machine and its command. */
#pragma once

#include "base/texts.h"
#include "model/provenance.h"

/* Leaves out what the file does not say, which is all if it is no perf.data. Returns false when out of memory. */
bool read_provenance(int descriptor, struct texts *texts, struct provenance *provenance);
