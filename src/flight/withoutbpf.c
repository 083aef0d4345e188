/* Stands in for the flight recorder in a build that lacked the tools for BPF. */
#include "flight/flight.h"

struct outcome record_in_flight(struct session *session, save_teller *tell)
{
    (void)tell;
    return record_with_bpf(session);
}
