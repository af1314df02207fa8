# shellcheck shell=bash
# What the scripts share. It moves to the project's root. BUILD_DIR names the build folder.

for folder in SCANJIT_TEST_DATA SCANJIT_TEST_CASES; do
    [[ -z ${!folder:-} ]] || export "$folder=$(realpath -m "${!folder}")"
done
cd "$(dirname "${BASH_SOURCE[0]}")/.." || exit
build_dir=${BUILD_DIR:-build}
library_packages=(gcc libc6-dev meson ninja-build pkg-config llvm-19-dev libsleef-dev libxxhash-dev)
command_packages=(libjson-c-dev libnetcdf-dev)

# Installs the packages that a build needs, and those named, unless they are there.
install_packages() {
    local package missing=() as_root=()
    if ! command -v apt-get >/dev/null; then
        echo "This is not Debian; docs/installing.md lists what must be installed." >&2
        return
    fi
    for package in "${library_packages[@]}" "${command_packages[@]}" "$@"; do
        dpkg-query --show --showformat '${db:Status-Status}\n' "$package" 2>/dev/null | grep -qx installed ||
            missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    if ((EUID != 0)); then
        if ! command -v sudo >/dev/null; then
            echo "There is no sudo. As root, run: apt-get install ${missing[*]}" >&2
            return 1
        fi
        as_root=(sudo)
    fi
    echo "Installing ${missing[*]}"
    "${as_root[@]}" apt-get update -qq || echo "Going on with the package lists as they are." >&2
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "${missing[@]}"
}

# Sets the build folder up with these options. Done afresh each time, it sees packages that have arrived since.
configure() {
    local again=()
    [[ ! -f $build_dir/build.ninja ]] || again=(--reconfigure)
    meson setup "${again[@]}" "$build_dir" "$@"
}
