#!/bin/sh
# Under the name of the program that it stands in for. Python is started only for `cargo test`.
shims=${0%/*}
role=${0##*/}
read -r python <"${shims%/*}/python"
if [ "$role" = cargo ]; then
  rest=$PATH:
  PATH=
  while [ -n "$rest" ]; do
    [ "${rest%%:*}" = "$shims" ] || PATH=$PATH${rest%%:*}:
    rest=${rest#*:}
  done
  PATH=${PATH%:}
  case " $* " in
    *" test "* | *" t "* | *" clippy "* | *" fmt "*) [ -x "$python" ] || exec cargo "$@" ;;
    *) exec cargo "$@" ;;
  esac
fi
exec "$python" -ISB "${shims%/*}/cargo_probe.py" "$role" "$@"
