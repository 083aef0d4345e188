# shellcheck shell=bash disable=SC2154
# For scripts that work on upstream in git. They set `root` and `tree`.

die() {
    echo "${0##*/}: $*" >&2
    exit 1
}

# Personal settings would change the bytes of a patch.
plain_git() {
    GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1 git -C "$tree" \
        -c user.name='hotspot-softirq' -c user.email='hotspot-softirq@invalid' "$@"
}

start_tree() {
    "$root/perfparser/unpack-upstream" "$tree"
    plain_git init --quiet --initial-branch series
    plain_git add --all --force
    plain_git commit --quiet --message 'Unpatched perfparser'
    plain_git tag upstream
}

apply_patches() {
    (($# == 0)) || plain_git am --quiet --whitespace=nowarn "$@"
}
