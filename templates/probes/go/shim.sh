#!/bin/sh
# Stands in for `go`, and hands `go test` to main.py.
probe={folder}
rest=$PATH:
# Looking only beyond our own folder keeps two shims from calling each other.
case :$rest in *":${0%/*}:"*) rest=:$rest rest=${rest##*":${0%/*}:"} ;; esac
real=$(PATH=${rest%:} command -v go) || real=$(PATH=$AUTOMATON_PATH command -v go)
if [ "${AUTOMATON_SCRATCH-}/go" = "$probe" ] && [ -x {python} ]; then
  case "${1-} ${2-} ${3-}" in
    "test "* | "-C "*" test") exec {python} -E -S "$probe/main.py" "$real" "$@" ;;
  esac
fi
exec "$real" "$@"
