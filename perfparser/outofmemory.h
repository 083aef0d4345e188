// Ends the program in good order where a lack of memory cannot be caught.
#pragma once

// libdw and Qt do not check some of their allocations, or only assert them. Any other crash stays one. Call it once.
void exitIfCrashedForMemory(int status);
