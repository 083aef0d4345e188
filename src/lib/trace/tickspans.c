#include "trace/tickspans.h"

#include "trace/handlernames.h"

#include <string.h>

static struct span span_of_tick(const struct first_pass *pass, const struct event *tick, unsigned feeds)
{
    struct span span = span_at(tick, SPAN_SAMPLE, feeds);
    span.net_ns = tick_weight(tick, &pass->catalog);
    return span;
}

static void send_handler(const struct first_pass *pass, const struct event *tick, const struct event *open_softirq)
{
    struct consumer *consumer = pass->consumer;
    const struct context context = context_of_tick(tick, &pass->rows, open_softirq);
    consumer->has_handler_symbols |= tick->record->kernel_frame_count && context.type != CONTEXT_UNNAMED;
    uint64_t vector = context.vector == UNKNOWN_VECTOR && open_softirq ? open_softirq->subject : context.vector;
    if (context.type != CONTEXT_SOFTIRQ || !context_vector_name(vector))
        return;

    const char *name = context.is_in_perf ? "perf's own work" : handler_of(tick->record, context.inner_frames, vector);
    texts_add(&consumer->texts, name, strcspn(name, "."));
    struct span span = span_of_tick(pass, tick, FEEDS_HANDLERS);
    span.handler =
        &(struct handler_sample){context_vector_name(vector), texts_take(&consumer->texts), context.is_in_perf};
    span_send(&consumer->sink, &span);
}

void send_tick(const struct first_pass *pass, const struct event *tick, const struct event *open_softirq)
{
    const struct consumer *consumer = pass->consumer;
    if (consumer && consumer->request.wants_handlers)
        send_handler(pass, tick, open_softirq);
    if (!consumer || !consumer->request.wants_modes)
        return;
    struct span span = span_of_tick(pass, tick, FEEDS_MODES);
    span.activity = tick->record->kernel_frame_count ? ACTIVITY_KERNEL : ACTIVITY_USER;
    span_send(&consumer->sink, &span);
}
