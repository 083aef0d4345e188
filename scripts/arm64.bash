# shellcheck shell=bash disable=SC2154
# For scripts that cross-build for arm64. They set `root` and `build`.

arm64=$(realpath -m "$build/arm64")
sysroot=$arm64/sysroot

# Runs apt-get or apt-cache with lists of its own, so that it needs no root and leaves this machine's packages alone.
arm64_apt() {
    "$1" -o "Dir::Etc::sourcelist=$arm64/apt/sources.list" -o Dir::Etc::sourceparts=/nonexistent \
        -o "Dir::State::lists=$arm64/apt/lists" -o Dir::State::status=/dev/null -o "Dir::Cache=$arm64/apt" \
        -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o "APT::Sandbox::User=$(id -un)" -o Debug::NoLocking=true "${@:2}"
}

update_arm64_lists() {
    mkdir -p "$arm64"/apt/{lists,archives}/partial
    # shellcheck disable=SC2016 # apt expands these
    apt-get indextargets --format 'deb $(REPO_URI) $(RELEASE) main' 'Label: Debian' | sed -n 1p >"$arm64/apt/sources.list"
    arm64_apt apt-get update --quiet
}

# Unpacks these packages into the sysroot, with all that they depend on.
unpack_arm64() {
    local name package link
    ! grep --quiet --no-messages --line-regexp --fixed-strings "$*" "$arm64/unpacked" || return 0
    update_arm64_lists
    arm64_apt apt-get install --quiet=2 --yes --download-only --no-install-recommends "$@"
    for name in bin lib sbin; do
        mkdir -p "$sysroot/usr/$name"
        ln -sfn "usr/$name" "$sysroot/$name"
    done
    for package in "$arm64"/apt/archives/*.deb; do
        ! grep --quiet --no-messages --line-regexp --fixed-strings "${package##*/}" "$arm64/unpacked" || continue
        dpkg-deb --fsys-tarfile "$package" | tar --extract --keep-directory-symlink --no-same-owner --directory "$sysroot"
        echo "${package##*/}" >>"$arm64/unpacked"
    done
    # An absolute link would lead to this machine's files.
    find "$sysroot" -type l -lname '/*' | while read -r link; do
        ln -sfnr "$sysroot$(readlink "$link")" "$link"
    done
    echo "$*" >>"$arm64/unpacked"
}

# Builds $arm64/build/bin/hotspot-softirq-static.
build_arm64() {
    local target=aarch64-linux-gnu
    "$root/scripts/setup" build-without-qt arm64
    unpack_arm64 libstdc++-12-dev zlib1g-dev lib{archive,bpf,bz2,dw,iberty,jansson,lzma,ncurses,unistring,zstd}-dev
    (
        # A later run of CMake by Ninja needs these too.
        export PKG_CONFIG_SYSROOT_DIR=$sysroot PKG_CONFIG_LIBDIR=$sysroot/usr/lib/$target/pkgconfig:$sysroot/usr/share/pkgconfig
        cmake -S "$root" -B "$arm64/build" -G Ninja -DWITH_QT=OFF -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=aarch64 \
            -DCMAKE_SYSROOT="$sysroot" -DCMAKE_C_COMPILER=clang -DCMAKE_CXX_COMPILER=clang++ \
            -DCMAKE_{C,CXX}_COMPILER_TARGET=$target -DCMAKE_LIBRARY_ARCHITECTURE=$target \
            -DCMAKE_{EXE,SHARED}_LINKER_FLAGS=-fuse-ld=lld -DCMAKE_FIND_ROOT_PATH_MODE_PROGRAM=NEVER
        cmake --build "$arm64/build" --target hotspot-softirq-static
    )
}
