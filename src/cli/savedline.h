/* The line that `record --last` prints for a file that it has saved. */
#pragma once

#include "flight/flight.h"

save_teller print_saved_line;
