# shellcheck shell=bash
# For suites to source: prints results in the form that tests/run counts.

pass() { echo "passed $1"; }
skip() { echo "skipped $1"; }

# fail LABEL [LOG]
fail() { printf 'FAIL %s\n%s\n' "$1" "$(head -n 40 <<<"${2-}" | sed 's/^/    /')"; }

# succeeds LABEL COMMAND...: a test that passes if the command does.
succeeds() {
  local log
  if log=$("${@:2}" 2>&1); then pass "$1"; else fail "$1" "$log"; fi
}

# says_ok LABEL COMMAND...: a test that passes if the command does, and prints only "ok".
says_ok() {
  local output
  output=$("${@:2}" </dev/null 2>&1) || output+=" (status $?)"
  if [[ $output == ok ]]; then pass "$1"; else fail "$1" "$output"; fi
}
