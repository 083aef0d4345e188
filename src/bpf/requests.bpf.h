/*
 * Times the requests on the targets' TCP connections, and their upstream calls. No payload is read: a request is the
 * bytes that come before an answer.
 */
#pragma once

#include "bpf/requestlog.bpf.h"
#include "bpf/sockets.bpf.h"
#include "bpf/threads.bpf.h"

#define IP_PROTOCOL_TCP 6
#define STREAM_SOCKET 1
#define TCP_SYN_SENT 2
#define TCP_FIN_WAIT1 4
#define TCP_CLOSE 7
#define TCP_CLOSE_WAIT 8
#define TCP_LAST_ACK 9
#define TCP_LISTEN 10
#define BOTH_WAYS_SHUT 3
#define TCP_FLAG_FIN 0x1
#define TCP_FLAG_PUSH 0x8
/* Of Ethernet, IPv6 and TCP */
#define LONGEST_HEADERS 128
#define NS_PER_US 1000

static __always_inline bool is_after(__u32 sequence, __u32 other)
{
    return (__s32)(sequence - other) > 0;
}

/* Global, so that the verifier checks it once. */
__noinline int find_turns(struct slow_request *request, const struct connection *connection,
                          const struct followed_thread *writer, __u64 now)
{
    if (!request || !connection)
        return 0;
    __u64 read_at = larger(connection->read_at, request->start);
    const struct followed_thread *reader = bpf_map_lookup_elem(&threads, &(__u64){connection->reader});
    __u64 left_at = reader && reader->who.tid == connection->reader_tid ? turn_after(reader, read_at, now) : read_at;
    __u64 resumed_at = writer ? turn_before(&writer->turns, read_at, now) : 0;
    request->queued = request_units(read_at - request->start);
    request->held = request_units(smaller(left_at, now) - read_at);
    request->resumed = resumed_at && left_at < now ? request_units(now - larger(resumed_at, left_at)) : 0;
    request->writer = writer ? writer->who.tid : 0;
    request->flags |= is_quick_so_far(connection, request->start) ? REQUEST_IS_UNUSUAL : 0;
    return 0;
}

/* Ends the request that is being served, or the upstream call. `writer` may be NULL. */
static __always_inline void take_answer(struct cpu_state *cpu, struct sock *socket, struct connection *connection,
                                        struct followed_thread *writer)
{
    READ_ONCE(cpu->depth)++;
    __u64 now = bpf_ktime_get_ns();
    __u64 start = within_recording(connection->start);
    struct answered answered = {.request = {start, now - start, .reader = connection->reader_tid},
                                .is_merged = connection->is_merged};
    if (now >= start && now < end_time) {
        answered.endpoint = label_of(connection);
        answered.endpoint.is_list = is_slow_request(cpu, now - start, now);
        if (connection->role == ROLE_ACCEPTED) {
            answered.queued_ns = larger(connection->read_at, start) - start;
            if (writer && writer->who.tid == connection->reader_tid && writer->socket == (__u64)socket)
                answered.request.flags = REQUEST_HAD_ITS_THREAD;
            if (answered.endpoint.is_list)
                find_turns(&answered.request, connection, writer, now);
        }
        log_request(&answered);
    }
    if (writer)
        take_turn(&writer->turns, now);
    bool is_quick = now - connection->start < SHORTEST_INCIDENT_NS;
    connection->slow_ns += is_quick ? 0 : now - connection->start;
    connection->quick_answers = is_quick ? smaller(connection->quick_answers + 1, FEWEST_QUICK_ANSWERS) : 0;
    connection->answers += connection->answers < FEWEST_QUICK_ANSWERS;
    connection->start = connection->is_merged = 0;
    leave(cpu);
}

/* A thread that was busy with the last bytes has closed on their word. So only a request that was parked counts. */
static __always_inline void take_close(struct cpu_state *cpu, struct sock *socket, struct connection *connection)
{
    if (!connection || !connection->start ||
        connection->written != BPF_CORE_READ((const struct tcp_sock *)socket, write_seq))
        return;
    READ_ONCE(cpu->depth)++;
    __u64 now = bpf_ktime_get_ns();
    __u64 start = within_recording(connection->start);
    struct answered dropped = {
        .endpoint = label_of(connection),
        .request = {start, now - start, .flags = REQUEST_WAS_DROPPED, .reader = connection->reader_tid}};
    if (now >= start + SHORTEST_INCIDENT_NS && now < end_time && is_answer_due(connection)) {
        if (connection->role == ROLE_ACCEPTED)
            find_turns(&dropped.request, connection, NULL, now);
        dropped.endpoint.is_list = request_was_parked(&dropped.request) && is_slow_request(cpu, now - start, now);
        if (dropped.endpoint.is_list)
            log_request(&dropped);
    }
    connection->start = 0;
    leave(cpu);
}

static __always_inline void note_restart(struct connection *connection)
{
    connection->restarts = connection->restarts || connection->answers > 1 ? 2 : 1;
}

/* A client that sends again before it has its answer makes requests run together. */
static __always_inline void note_arrival(struct connection *connection, const struct tcp_sock *tcp, __u32 end,
                                         bool was_pushed, __u64 now)
{
    struct arrival *first = &connection->arrivals[0];
    struct arrival *later = &connection->arrivals[1];
    /* The kernel may have skipped a read's program. */
    if (tcp->copied_seq == tcp->rcv_nxt)
        first->time = later->time = 0;
    if (!first->time) {
        *first = (struct arrival){now, end, was_pushed, false};
        return;
    }
    connection->is_merged |= later->time ? later->was_pushed : first->was_pushed;
    *later = (struct arrival){later->time ? later->time : now, end, was_pushed, false};
}

SEC("tp_btf/tcp_probe")
int on_tcp_arrival(__u64 *arguments)
{
    struct sock *socket = (struct sock *)arguments[0];
    const struct sk_buff *packet = (const struct sk_buff *)arguments[1];
    const struct tcp_skb_cb *segment = (const struct tcp_skb_cb *)packet->cb;
    struct cpu_state *cpu = this_cpu();
    if (!cpu)
        return 0;
    count_hook(cpu);
    if (!may_be_followed(socket))
        return 0;
    __u32 end = segment->end_seq - (segment->tcp_flags & TCP_FLAG_FIN);
    const struct tcp_sock *tcp = end != segment->seq ? bpf_skc_to_tcp_sock(socket) : NULL;
    if (!tcp || !is_after(end, tcp->rcv_nxt))
        return 0;
    struct connection *connection = find_connection(socket);
    if (connection && connection->role != ROLE_ACCEPTED) {
        if (connection->start)
            take_answer(cpu, socket, connection, NULL);
        return 0;
    }
    if (!connection && (!is_targets_port(socket) || role_of(socket) != ROLE_ACCEPTED))
        return 0;
    __u64 now = bpf_ktime_get_ns();
    if (now < end_time && (connection || (connection = add_connection(cpu, socket, ROLE_ACCEPTED, now))))
        note_arrival(connection, tcp, end, segment->tcp_flags & TCP_FLAG_PUSH, now);
    return 0;
}

/*
 * When the bytes arrived that have just been read. Those that came with the handshake, or before their port was known,
 * have only the time of the socket's latest packet.
 */
static __always_inline __u64 take_arrivals(struct connection *connection, const struct tcp_sock *tcp, __u64 now)
{
    struct arrival *first = &connection->arrivals[0];
    struct arrival *later = &connection->arrivals[1];
    if (!first->time)
        return connection->start ? connection->start : smaller(tcp->tcp_mstamp * NS_PER_US, now);
    bool reaches_later = later->time && is_after(tcp->copied_seq, first->end);
    __u64 time = reaches_later && first->was_read ? later->time : first->time;
    first->was_read = true;
    if (!is_after(first->end, tcp->copied_seq)) {
        *first = *later;
        first->was_read = reaches_later;
        later->time = 0;
        first->time = is_after(first->end, tcp->copied_seq) ? first->time : 0;
    }
    return time;
}

/* Newer bytes start the clock anew. Else bytes that need no answer would make a request of the idle time after them. */
static __always_inline void begin_service(struct connection *connection, const struct tcp_sock *tcp,
                                          struct followed_thread *thread, __u64 now)
{
    __u64 arrival = take_arrivals(connection, tcp, now);
    if (connection->start && connection->start != arrival) {
        connection->is_merged |= now - connection->read_at < SHORTEST_INCIDENT_NS;
        note_restart(connection);
    }
    connection->start = arrival;
    connection->read_at = now;
    connection->reader = bpf_get_current_task();
    connection->reader_tid = thread->who.tid;
    connection->consumed = tcp->copied_seq;
    connection->written = tcp->write_seq;
    thread->turns.latest = thread->turns.latest ? thread->turns.latest : now;
}

/* This fires several times for one read, and for a peek. */
SEC("tp_btf/tcp_rcv_space_adjust")
int on_tcp_read(__u64 *arguments)
{
    struct sock *socket = (struct sock *)arguments[0];
    struct cpu_state *cpu = this_cpu();
    if (!cpu || !(cpu->is_target || may_be_followed(socket)))
        return 0;
    struct connection *connection = find_connection(socket);
    /* An upstream's answer is taken as it arrives. */
    if (connection && connection->role != ROLE_ACCEPTED && !connection->start)
        return 0;
    const struct tcp_sock *tcp = bpf_skc_to_tcp_sock(socket);
    if (!tcp || (connection && connection->reader && connection->consumed == tcp->copied_seq))
        return 0;
    struct followed_thread *thread = calling_target();
    if (!thread) {
        /* Another process shares the port. */
        if (connection && !cpu->is_target && connection->role == ROLE_ACCEPTED)
            bpf_map_delete_elem(&connections, &(__u64){(__u64)socket});
        return 0;
    }
    if (connection ? connection->role != ROLE_ACCEPTED : role_of(socket) != ROLE_ACCEPTED) {
        /* After a shutdown(), an arrival has no tracepoint. */
        if (connection && connection->start && socket->__sk_common.skc_state != TCP_ESTABLISHED)
            take_answer(cpu, socket, connection, NULL);
        return 0;
    }
    __u64 now = bpf_ktime_get_ns();
    if (now >= end_time)
        return 0;
    thread->socket = (__u64)socket;
    thread->written = tcp->write_seq;
    thread->received = tcp->rcv_nxt;
    thread->who.flags |= SERVES_TCP;
    cpu->current.flags |= SERVES_TCP;
    if (!connection)
        add_port(cpu, socket);
    if (connection || (connection = add_connection(cpu, socket, ROLE_ACCEPTED, now)))
        begin_service(connection, tcp, thread, now);
    return 0;
}

/* TCP keeps its payload apart from the headers, unless IPsec has joined them. */
static __always_inline bool has_payload(const struct sk_buff *packet)
{
    return packet->data_len || packet->len > LONGEST_HEADERS;
}

/* In a state in which it can send data. A socket in some others lacks these fields. */
static __always_inline bool is_tcp(struct sock *socket)
{
    __u32 state = socket->__sk_common.skc_state;
    return (state == TCP_ESTABLISHED || state == TCP_CLOSE_WAIT || state == TCP_FIN_WAIT1 || state == TCP_LAST_ACK) &&
           socket->sk_protocol == IP_PROTOCOL_TCP && socket->sk_type == STREAM_SOCKET;
}

/* As with a request, newer bytes start the clock anew. */
static __always_inline void begin_call(struct connection *connection, const struct followed_thread *thread,
                                       __u32 written)
{
    __u64 now = bpf_ktime_get_ns();
    if (connection->start) {
        connection->is_merged |= thread && now - connection->start < SHORTEST_INCIDENT_NS;
        note_restart(connection);
    }
    connection->start = now;
    connection->reader_tid = thread ? thread->who.tid : connection->reader_tid;
    connection->written = written;
}

/* The kernel has no earlier tracepoint for a send in all its versions. */
SEC("tp_btf/net_dev_queue")
int on_tcp_send(__u64 *arguments)
{
    const struct sk_buff *packet = (const struct sk_buff *)arguments[0];
    struct sock *socket = packet->sk;
    struct cpu_state *cpu = this_cpu();
    if (!cpu)
        return 0;
    count_hook(cpu);
    if (!socket || !has_payload(packet) || !(cpu->is_target || may_be_followed(socket)))
        return 0;
    struct connection *connection = is_tcp(socket) ? find_connection(socket) : NULL;
    if (connection ? connection->role == ROLE_ACCEPTED && !connection->start : !cpu->is_target || !is_tcp(socket))
        return 0;
    __u32 written = BPF_CORE_READ((const struct tcp_sock *)socket, write_seq);
    if (connection && connection->reader_tid && written == connection->written)
        return 0;
    struct followed_thread *thread = calling_target();
    if (!connection && thread) {
        enum connection_role role = role_of(socket);
        connection = role == ROLE_ACCEPTED ? NULL : add_connection(cpu, socket, role, 0);
    }
    if (connection && connection->role != ROLE_ACCEPTED) {
        mark_port(socket);
        if (!connection->upstream.is_upstream)
            label_upstream(connection, socket);
        begin_call(connection, thread, written);
    } else if (connection) {
        connection->is_merged |= connection->arrivals[0].time && !connection->arrivals[0].was_read;
        take_answer(cpu, socket, connection, thread);
    }
    return 0;
}

SEC("tp_btf/inet_sock_set_state")
int on_tcp_state(__u64 *arguments)
{
    struct sock *socket = (struct sock *)arguments[0];
    int state = (int)arguments[2];
    struct cpu_state *cpu = this_cpu();
    if (!cpu)
        return 0;
    count_hook(cpu);
    int old_state = (int)arguments[1];
    /* A reset has released the port by now. After a mere shutdown(), an answer can still come. */
    bool is_reset = state == TCP_CLOSE && (old_state == TCP_ESTABLISHED || old_state == TCP_CLOSE_WAIT);
    if (is_reset || ((state == TCP_FIN_WAIT1 || state == TCP_LAST_ACK) && may_be_followed(socket) &&
                     socket->sk_shutdown == BOTH_WAYS_SHUT))
        take_close(cpu, socket, bpf_map_lookup_elem(&connections, &(__u64){(__u64)socket}));
    if (state == TCP_CLOSE && old_state == TCP_LISTEN)
        remove_port(socket);
    else if (state == TCP_CLOSE)
        bpf_map_delete_elem(&connections, &(__u64){(__u64)socket});
    else if (state == TCP_LISTEN && calling_target())
        add_port(cpu, socket);
    else if (state == TCP_SYN_SENT && socket->sk_protocol == IP_PROTOCOL_TCP && calling_target())
        add_connection(cpu, socket, ROLE_OPENED, 0);
    return 0;
}

/* Runs once for each open file, before the start. A worker can have connections without their listener. */
SEC("iter/task_file")
int add_existing_ports(struct bpf_iter__task_file *context)
{
    struct task_struct *task = context->task;
    struct file *file = context->file;
    struct cpu_state *cpu = this_cpu();
    struct socket *handle = cpu && task && file && find_thread(task) ? bpf_sock_from_file(file) : NULL;
    struct sock *socket = handle ? handle->sk : NULL;
    if (socket && socket->sk_protocol == IP_PROTOCOL_TCP && socket->sk_type == STREAM_SOCKET &&
        (socket->__sk_common.skc_state == TCP_LISTEN || socket->sk_max_ack_backlog))
        add_port(cpu, socket);
    return 0;
}
