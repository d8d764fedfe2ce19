# shellcheck shell=bash
# Sourced by the other scripts: moves to the project's root and finds the tools that scripts/setup installs.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
PATH=$PWD/.venv/bin:$PATH:/usr/local/cuda/bin

say() {
    printf '== %s\n' "$*"
}

# test_build FOLDER [PYTEST ARGUMENT]...
# The C tests run beside pytest, since the checker alone would keep one core for minutes.
test_build() {
    local status=0
    ctest --test-dir "$1" --output-on-failure --no-tests=error >"$1/ctest.log" &
    python3 -m pytest -q -n auto --dist worksteal "${@:2}" || status=$?
    wait $! || status=$?
    cat "$1/ctest.log"
    return $status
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
