/* Which TCP sockets are the targets', and which end of its connection each is. */
#pragma once

#include "bpf/state.bpf.h"

#define AF_INET 2
#define MAPPED_IPV4 0xffff0000

/* By the socket's address. Only those that are in use take memory. */
struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __uint(max_entries, MAX_CONNECTIONS);
    __type(key, __u64);
    __type(value, struct connection);
} connections SEC(".maps");

/* Where the targets listen. A request arrives before any thread has touched its socket. */
struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, MAX_PORTS);
    __type(key, __u64);
    __type(value, __u32);
} ports SEC(".maps");

static const struct connection no_connection;

/* Set for the local port of each listener and connection. It spares other sockets the two maps. */
__u8 is_port_in_use[1 << 16];

static __always_inline bool may_be_followed(const struct sock *socket)
{
    return is_port_in_use[socket->__sk_common.skc_num];
}

static __always_inline void mark_port(const struct sock *socket)
{
    if (!may_be_followed(socket))
        is_port_in_use[socket->__sk_common.skc_num] = true;
}

/* A kernel address has the same top bits as any other. */
static __always_inline __u64 key_of_port(struct sock *socket, __u16 port)
{
    const struct sock_common *common = &socket->__sk_common;
    __u64 namespace = bpf_core_field_exists(common->skc_net.net) ? (__u64)BPF_CORE_READ(common, skc_net.net) : 0;
    return namespace << 16 | port;
}

static __always_inline __u64 port_key(struct sock *socket)
{
    return key_of_port(socket, BPF_CORE_READ(socket, __sk_common.skc_num));
}

static __always_inline bool is_targets_port(struct sock *socket)
{
    return bpf_map_lookup_elem(&ports, &(__u64){port_key(socket)});
}

static __always_inline void add_port(struct cpu_state *cpu, struct sock *socket)
{
    mark_port(socket);
    if (!is_targets_port(socket) && bpf_map_update_elem(&ports, &(__u64){port_key(socket)}, &(__u32){0}, BPF_ANY))
        __sync_fetch_and_add(&cpu->lost_connections, 1);
}

/*
 * For a listener that closes. If the port has another, the next new connection adds it again. A port that the kernel
 * has chosen is released by now, and stands only in this field.
 */
static __always_inline void remove_port(struct sock *socket)
{
    __u16 port = __builtin_bswap16(BPF_CORE_READ((struct inet_sock *)socket, inet_sport));
    bpf_map_delete_elem(&ports, &(__u64){key_of_port(socket, port)});
}

/* An accepted socket has inherited its listener's backlog, unless that is 0. connect() marks the ports that it chooses.
 */
static __always_inline enum connection_role role_of(struct sock *socket)
{
    if (BPF_CORE_READ(socket, sk_max_ack_backlog))
        return ROLE_ACCEPTED;
    if (BPF_CORE_READ((struct inet_connection_sock *)socket, icsk_bind_hash, fastreuse) < 0)
        return ROLE_OPENED;
    return is_targets_port(socket) ? ROLE_ACCEPTED : ROLE_UNSURE;
}

static __always_inline struct connection *find_connection(struct sock *socket)
{
    struct connection *connection = bpf_map_lookup_elem(&connections, &(__u64){(__u64)socket});
    if (!connection)
        return NULL;
    if (!connection->ports)
        connection->ports = socket->__sk_common.skc_portpair;
    return connection->ports == socket->__sk_common.skc_portpair ? connection : NULL;
}

static __always_inline struct connection *add_connection(struct cpu_state *cpu, struct sock *socket,
                                                         enum connection_role role, __u64 now)
{
    __u64 key = (__u64)socket;
    bool is_added = !bpf_map_update_elem(&connections, &key, &no_connection, BPF_ANY);
    struct connection *connection = is_added ? bpf_map_lookup_elem(&connections, &key) : NULL;
    if (!connection) {
        __sync_fetch_and_add(&cpu->lost_connections, 1);
        return NULL;
    }
    connection->role = role;
    connection->port = socket->__sk_common.skc_num;
    connection->known_since = now;
    connection->answers = BPF_CORE_READ((const struct tcp_sock *)socket, data_segs_out) != 0;
    return connection;
}

static __always_inline void label_upstream(struct connection *connection, struct sock *socket)
{
    struct endpoint_label *endpoint = &connection->upstream;
    const struct sock_common *common = &socket->__sk_common;
    endpoint->is_upstream = true;
    if (connection->role != ROLE_OPENED)
        return;
    endpoint->port = __builtin_bswap16(common->skc_dport);
    if (common->skc_family == AF_INET) {
        endpoint->address[2] = MAPPED_IPV4;
        endpoint->address[3] = common->skc_daddr;
    } else if (bpf_core_field_exists(common->skc_v6_daddr)) {
        bpf_core_read(endpoint->address, sizeof(endpoint->address), &common->skc_v6_daddr);
    }
}
