#include "model/activities.h"

#define ACTIVITY_ROW(id, ...) [ACTIVITY_##id] = {__VA_ARGS__},
const struct activity_info activity_table[PART_COUNT] = {ACTIVITY_TABLE(ACTIVITY_ROW)};
