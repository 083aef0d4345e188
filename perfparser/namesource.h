// Gives perfparser the names that a recording holds, and that of the frame which ends a cut stack.
#pragma once

class PerfUnwind;

// Warns through `unwind` if the names are damaged.
void useRecordedNames(PerfUnwind *unwind, int descriptor);
