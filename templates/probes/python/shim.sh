#!/bin/sh
# Stands in for a program that starts Python, since a makefile or a script may have replaced PYTHONPATH.
shims=${0%/*}
probe=${shims%/*}
rest=$PATH:
PATH=
while [ -n "$rest" ]; do
  [ "${rest%%:*}" = "$shims" ] || PATH=$PATH${rest%%:*}:
  rest=${rest#*:}
done
PATH=${PATH%:}
case :${PYTHONPATH-}: in
  ":$probe:"*) ;;
  *) [ -z "${AUTOMATON_SCRATCH-}" ] || export PYTHONPATH="$probe${PYTHONPATH:+:$PYTHONPATH}" ;;
esac
exec "${0##*/}" "$@"
