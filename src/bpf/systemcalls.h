/* Sorts the system calls in which a thread can sleep. */
#pragma once

#include "bpf/shared.h"

void describe_system_calls(struct settings *settings);
