/* Counts the requests, and keeps the slow ones. */
#include "../holdup/holdup.h"
#include "client.h"

#include <err.h>
#include <stdio.h>

#define SLOW_NS (10 * NS_PER_MS)
#define MAX_SLOW 10000
#define MAX_TEXT_OF_ONE 100

static long long count;
static struct {
    struct sending sending;
    long long ns;
} slow[MAX_SLOW];
static int slow_count;

void truth_add(struct sending sending, long long first_byte_ns)
{
    count++;
    long long ns = first_byte_ns - sending.start_ns;
    if (ns <= SLOW_NS)
        return;
    if (slow_count == MAX_SLOW)
        errx(1, "too many requests are slow");
    slow[slow_count].sending = sending;
    slow[slow_count++].ns = ns;
}

void truth_print(const char *port)
{
    /* One write, because several clients can append to one file. */
    static char line[(MAX_SLOW + 1) * MAX_TEXT_OF_ONE];
    setvbuf(stdout, line, _IOFBF, sizeof(line));
    printf("{\"port\": %s, \"requests\": %lld, \"slow\": [", port, count);
    for (int i = 0; i < slow_count; i++) {
        printf("%s{\"start_ns\": %lld, \"ns\": %lld, \"send_ns\": %lld}", i ? ", " : "", slow[i].sending.start_ns,
               slow[i].ns, slow[i].sending.ns);
    }
    puts("]}");
}
