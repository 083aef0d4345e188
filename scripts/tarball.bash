# shellcheck shell=bash
# Gets a source tarball that is pinned by its hash.

die() {
    echo "${0##*/}: $*" >&2
    exit 1
}

has_hash() {
    [[ -f $1 && $(sha256sum <"$1") == "$2 "* ]]
}

debian_mirrors() {
    # shellcheck disable=SC2016 # apt expands this
    apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' 2>/dev/null | sort -u
}

# download TARGET SHA256 POOL-PATH [URL...]
download() {
    local mirror url
    for mirror in $(debian_mirrors); do
        # apt's own downloader knows this machine's proxies and credentials.
        /usr/lib/apt/apt-helper download-file "${mirror%/}/$3" "$1" >&2 && has_hash "$1" "$2" && return
    done
    for url in "${@:4}"; do
        curl --fail --location --silent --show-error --output "$1" "$url" && has_hash "$1" "$2" && return
    done
    rm -f "$1"
    return 1
}

# pinned_tarball VARIABLE TITLE SHA256 POOL-PATH [URL...]
# Prints the path of the file that the variable names, else of the cached one, else of a download.
pinned_tarball() {
    local variable=$1 title=$2 sha256=$3
    local cache=${XDG_CACHE_HOME:-$HOME/.cache}/hotspot-softirq
    local tarball=${!variable:-$cache/${4##*/}}
    if [[ -n ${!variable:-} ]]; then
        [[ -f $tarball ]] || die "$tarball: no such file"
        has_hash "$tarball" "$sha256" || die "$tarball is not $title: its SHA-256 must be $sha256"
    elif ! has_hash "$tarball" "$sha256"; then
        mkdir -p "$cache"
        download "$tarball.$$" "${@:3}" || die "cannot download $title; set $variable to a copy of ${4##*/}"
        mv "$tarball.$$" "$tarball"
    fi
    echo "$tarball"
}
