# shellcheck shell=bash disable=SC2154
# For scripts that work on an upstream project in git. They set `root` and `tree`.

# shellcheck source=scripts/tarball.bash
source "$root/scripts/tarball.bash"

# In hotspot's tree
fork=3rdparty/perfparser

# Personal settings would change the bytes of a patch.
plain_git() {
    GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1 git -C "$tree" \
        -c user.name='The hotspot-softirq project' -c user.email='hotspot-softirq@invalid' "$@"
}

commit_upstream() {
    plain_git init --quiet --initial-branch series
    plain_git add --all --force
    plain_git commit --quiet --message "$1"
    plain_git tag upstream
}

start_tree() {
    "$root/perfparser/unpack-upstream" "$tree"
    commit_upstream 'Unpatched perfparser'
}

start_hotspot_tree() {
    local tarball
    tarball=$(pinned_tarball HOTSPOT_TARBALL 'hotspot 1.3.0' \
        1696d29a3dfad4d145e3c2257bb42e1b957446c24456d7f5cdb27a608a466ee9 pool/main/h/hotspot/hotspot_1.3.0.orig.tar.xz)
    mkdir -p "$tree"
    tar --extract --file "$tarball" --directory "$tree" --no-same-owner --strip-components 1
    commit_upstream 'Unpatched hotspot'
}

# The patches are all of one folder, or all for Qt Creator's perfparser.
apply_patches() {
    (($#)) || return 0
    local directory=
    [[ $1 != */kdab/perfparser/* ]] || directory=$fork
    plain_git am --quiet --whitespace=nowarn ${directory:+--directory "$directory"} "$@"
}
