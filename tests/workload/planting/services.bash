# shellcheck shell=bash disable=SC2034,SC2154
# The services of `planted`. All but the first two need --rare.
#
#   nginx, redis
#   haproxy, nginx-proxy   in front of `threaded`, which runs beside the client and is not recorded
#   postgres               each request updates one row
#   threaded               threaded.c
#   go                     guarded.go

# A cause can change these before the start.
address=10.1.0.1
service_options=()
access_log=off

# What the client needs to know.
protocol=http port=80 request=/

backend_host=10.1.0.2 backend_port=8080

# Sets `leader`, `processes` to it and its children, and `worker` to the one that serves, if there is only one.
start_service() {
    declare -F "serve_${service//-/_}" >/dev/null || misused "there is no service $service"
    "serve_${service//-/_}"
    await "$leader" is_listening "$port"
    [[ $service != nginx* ]] || await "$leader" pgrep --parent "$leader" >/dev/null
    mapfile -t processes < <(echo "$leader" && pgrep --parent "$leader")
    worker=${processes[-1]}
}

lead() {
    need "$1"
    start taskset -c 0 "$@"
    leader=$task
}

start_backend() {
    start "${in_client[@]}" taskset -c 1 "$programs/threaded" "$backend_port"
    backend=$task
    await "$backend" is_listening "$backend_port" "${in_client[@]}"
}

# Usage: lead_nginx LOCATION [UPSTREAM]
lead_nginx() {
    local host=$address
    [[ $host != *:* ]] || host=[$host]
    cat >"$folder/nginx.conf" <<END
daemon off;
pid $folder/pid;
events {}
http {
    access_log $access_log;
    keepalive_requests 100000000;
    ${2:-}
    server {
        listen $host:$port;
        location / { $1 }
    }
}
END
    lead nginx -e stderr -c "$folder/nginx.conf"
}

serve_nginx() {
    lead_nginx 'return 200 "hello";'
}

serve_nginx_proxy() {
    start_backend
    lead_nginx 'proxy_pass http://backend; proxy_http_version 1.1; proxy_set_header Connection "";' \
        "upstream backend { server $backend_host:$backend_port; keepalive 16; }"
}

serve_haproxy() {
    start_backend
    cat >"$folder/haproxy.cfg" <<END
global
    maxconn 100
listen planted
    mode http
    timeout connect 10s
    timeout client 1m
    timeout server 1m
    bind $address:$port
    server backend $backend_host:$backend_port
END
    lead haproxy -db -f "$folder/haproxy.cfg"
}

serve_redis() {
    protocol=redis port=6379 request='GET greeting'
    lead redis-server --bind "$address" --port $port --protected-mode no --save '' --dir "$folder" \
        --logfile /dev/null "${service_options[@]}"
}

serve_postgres() {
    protocol=postgres port=5432 request='UPDATE counters SET n = n + 1'
    local tools=(/usr/lib/postgresql/*/bin) data=/mnt/postgres
    local as_nobody=(setpriv --reuid 65534 --regid 65534 --clear-groups env --chdir /)
    PATH=${tools[-1]}:$PATH
    need initdb
    # It refuses to run as root, and no other user may be able to reach the folder. This mount is private.
    mount -t tmpfs none /mnt
    env -i PATH="$PATH" "${as_nobody[@]}" initdb --no-sync --auth trust --username postgres $data >/dev/null
    echo 'host all all samenet trust' >>$data/pg_hba.conf
    echo 'CREATE TABLE counters AS SELECT 0 AS n' |
        env -i PATH="$PATH" "${as_nobody[@]}" postgres --single -D $data -c log_min_messages=fatal postgres >/dev/null
    lead "${as_nobody[@]}" postgres -D $data -h "$address" -p $port -k '' -c log_min_messages=panic \
        -c dynamic_shared_memory_type=mmap -c autovacuum=off
    await "$leader" "${in_client[@]}" pg_isready --quiet --host "$address" --port $port --username postgres
}

serve_threaded() {
    lead "$programs/threaded" "${service_options[@]}" $port
}

serve_go() {
    need go
    [[ $programs/guarded -nt $here/guarded.go ]] ||
        GOCACHE=$(realpath "$programs")/go-cache go build -o "$programs/guarded" "$here/guarded.go"
    lead "$programs/guarded" $port
}
