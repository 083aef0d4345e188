/* Whoever gets the spans of a first pass: what it asks for, and the names that its spans point to. */
#pragma once

#include "trace/locksites.h"

struct consumer {
    struct span_request request;
    struct span_sink sink;
    struct texts texts;
    struct lock_sites lock_sites;
    bool has_handler_symbols;
};

static inline bool consumer_wants(const struct consumer *consumer, enum offcpu_kind kind)
{
    return consumer && consumer->request.kinds & 1U << kind;
}
