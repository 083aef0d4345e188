/* libFuzzer's way into the function that TARGET names. */
#include "os/files.h"
#include "targets.h"

#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    int descriptor = file_of_bytes(bytes, size);
    TARGET(descriptor);
    close(descriptor);
    return 0;
}
