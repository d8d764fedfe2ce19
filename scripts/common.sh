# shellcheck shell=bash
# Sourced by the other scripts: moves to the project's root and finds the tools that scripts/setup installs.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
PATH=$PWD/.venv/bin:$PATH:/usr/local/cuda/bin

say() {
    printf '== %s\n' "$*"
}

# build FOLDER [CMAKE OPTION]...
build() {
    local folder=$1 generator=()
    shift
    [[ -f $folder/CMakeCache.txt ]] || generator=(-G Ninja)
    say "Building in $folder"
    cmake -S . -B "$folder" --log-level=NOTICE "${generator[@]}" "$@"
    cmake --build "$folder" --parallel "$(nproc)"
}
