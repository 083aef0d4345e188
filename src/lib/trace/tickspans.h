/* Sends a sample of the clock to the consumer, which shares out running time and softirq time by such samples. */
#pragma once

#include "trace/firstpass.h"

/* `open_softirq` is the entry of the softirq that the tick's thread is in, or NULL if none is known. */
void send_tick(const struct first_pass *pass, const struct event *tick, const struct event *open_softirq);
