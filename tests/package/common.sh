# shellcheck shell=bash
# For the test of one package to source: sets checkout and package, and enters an empty folder outside the checkout.
set -euo pipefail
# shellcheck disable=SC2034
checkout=$(realpath "$(dirname "$0")/../..") package=$(realpath "$1")
scratch=$(realpath "$(mktemp -d)")
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

# shellcheck source=tests/results.sh
source "$checkout/tests/results.sh"
check() { succeeds "${0##*/}: $*" "$@"; }

# prints PATTERN COMMAND...: the command succeeds, with a matching line.
prints() {
  local status=0
  timeout 120 "${@:2}" >output || status=$?
  cat output
  ((status == 0)) && grep -qE -- "$1" output
}

# builds_and_runs BIN WRAPPER EXAMPLE SUFFIX [FLAG...]
builds_and_runs() { "$1/$2$4" "${@:5}" "$checkout/examples/$3" -o program && prints '2 ranks' "$1/mpiexec$4" -n 2 ./program; }

# runs_a_pool BIN: under plain python, with no launcher in PATH.
runs_a_pool() { prints '^\[1, 2, 4, 8, 16\] from 3 workers$' env -i "$1/python" "$checkout/examples/pool.py"; }

# runs_mpi4py BIN: under both ways of starting, with no setting.
runs_mpi4py() {
  local script=$checkout/tests/package/version.py
  prints '^1 ranks, MPI 5.0, Fastbox MPI .*mpich' env -i PATH="$1:/usr/bin:/bin" python "$script" &&
    prints '^4 ranks, MPI 5.0, Fastbox MPI .*mpich' env -i PATH="$1:/usr/bin:/bin" mpiexec -n 4 python "$script"
}
