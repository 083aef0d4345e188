#include "pack/seal.h"

#include <endian.h>
#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

/* The frames are those of RFC 8878. tar and file(1) know zstd only by an ordinary frame, so an empty one comes first.
 */
#define EMPTY_FRAME "\x28\xb5\x2f\xfd\x20\x00\x01\x00\x00"
#define SKIPPED_FRAME(size) "\x50\x2a\x4d\x18" size "\x00\x00\x00"
#define HEAD EMPTY_FRAME SKIPPED_FRAME("\x14") "hotspot-softirq pack"
/* The checksum follows. */
#define TAIL SKIPPED_FRAME("\x18") "hotspot-softirq seal"
#define HEAD_SIZE (sizeof(HEAD) - 1)
#define TAIL_SIZE (sizeof(TAIL) - 1)
#define CHECKSUM_SIZE ((off_t)sizeof(uint32_t))

bool sealer_begin(struct sealer *sealer, int descriptor)
{
    *sealer = (struct sealer){.descriptor = descriptor};
    return sealer_write(sealer, HEAD, HEAD_SIZE);
}

bool sealer_write(struct sealer *sealer, const void *bytes, size_t size)
{
    sealer->checksum = (uint32_t)crc32_z(sealer->checksum, bytes, size);
    for (size_t done = 0; done < size;) {
        ssize_t count = write(sealer->descriptor, (const char *)bytes + done, size - done);
        if (count < 0 && errno != EINTR)
            return false;
        done += count < 0 ? 0 : (size_t)count;
    }
    return true;
}

bool sealer_end(struct sealer *sealer)
{
    return sealer_write(sealer, TAIL, TAIL_SIZE) &&
           sealer_write(sealer, &(uint32_t){htole32(sealer->checksum)}, CHECKSUM_SIZE);
}

static bool has_at(int descriptor, off_t offset, const void *expected, size_t size)
{
    char bytes[HEAD_SIZE + TAIL_SIZE];
    return pread(descriptor, bytes, size, offset) == (ssize_t)size && memcmp(bytes, expected, size) == 0;
}

/* Where the checksum is, or 0 without a tail */
static off_t find_checksum(int descriptor)
{
    struct stat status;
    off_t offset = fstat(descriptor, &status) ? 0 : status.st_size - CHECKSUM_SIZE;
    return has_at(descriptor, offset - (off_t)TAIL_SIZE, TAIL, TAIL_SIZE) ? offset : 0;
}

bool is_sealed(int descriptor)
{
    return has_at(descriptor, 0, HEAD, HEAD_SIZE) || find_checksum(descriptor);
}

bool check_seal(int descriptor, struct failure *failure)
{
    off_t end = find_checksum(descriptor);
    if (!end)
        return fail(failure, "The pack is cut short or damaged: it does not end in its checksum. Copy it again.");
    unsigned char chunk[65536];
    uint32_t checksum = 0;
    for (off_t at = 0; at < end;) {
        ssize_t size =
            pread(descriptor, chunk, end - at < (off_t)sizeof(chunk) ? (size_t)(end - at) : sizeof(chunk), at);
        if (size <= 0)
            return fail(failure, "The pack cannot be read: %s", size ? strerror(errno) : "it has shrunk.");
        checksum = (uint32_t)crc32_z(checksum, chunk, (size_t)size);
        at += size;
    }
    return has_at(descriptor, end, &(uint32_t){htole32(checksum)}, CHECKSUM_SIZE) ||
           fail(failure,
                "The pack is damaged: its checksum shows that it has changed since it was written. Copy it again.");
}
