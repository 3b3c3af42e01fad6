# shellcheck shell=bash
# What the scripts share. Sourcing it moves to the project's root.

set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

deps=$PWD/.deps
# shellcheck disable=SC2034 # for the scripts that source this
venv=$deps/venv

say() {
    printf '\n== %s\n' "$*" >&2
}

die() {
    printf '%s: %s\n' "$0" "$*" >&2
    exit 2
}

has_gpu() {
    nvidia-smi --id=0 --query-gpu=name --format=csv,noheader >/dev/null 2>&1
}

# Prints the first CUDA toolkit that has all that the build and the tests use. Fails if none has.
find_toolkit() {
    local nvcc root
    nvcc=$(readlink -f "$(command -v nvcc)") || true
    for root in "${CUDA_HOME:-}" "${CUDA_PATH:-}" "${nvcc%/bin/nvcc}" /usr/local/cuda "$deps/cuda"; do
        if [[ -n $root && -x $root/bin/nvcc && -x $root/bin/ptxas && -f $root/include/nvrtc.h ]] &&
            grep -qs cuLibraryLoadData "$root/include/cuda.h"; then # CUDA 12 or later
            echo "$root"
            return
        fi
    done
    return 1
}

# is_current STAMP PACKAGE...: whether the file STAMP says that these were the last installed.
is_current() {
    [[ -f $1 && $(<"$1") == "${*:2}" ]]
}

# For --no-build.
require_build() {
    [[ -x build/bin/jitlens && -f build/lib/libjitlens.so ]] ||
        die "--no-build needs build/bin and build/lib, which scripts/build makes"
}

failed_steps=()

# step NAME COMMAND...: runs the command, and goes on if it fails.
step() {
    say "$1"
    "${@:2}" || failed_steps+=("$1")
}

# finish MESSAGE: exits with 1 if a step failed, else prints the message.
finish() {
    if ((${#failed_steps[@]})); then
        printf 'FAILED: %s\n' "${failed_steps[@]}" >&2
        exit 1
    fi
    say "$1"
}
