#!/bin/sh
# Written by git automaton. Husky's install takes our line out of the hooks that it generates, and leaves this one,
# which git runs whenever it has written the index. So the next `git add`, `commit` or `merge` puts the line back.
{ read -r line && read -r line; } 2>/dev/null <"${0%/*}/pre-push"
case ${line-} in automaton_*) exit 0 ;; esac
if [ -n "${AUTOMATON_MENDING-}" ] || [ ! -w "${0%/*}" ]; then exit 0; fi
shim=$(git rev-parse --git-common-dir)/automaton-hooks/git-automaton.sh
# In a sandbox the git directory is read-only, and nothing can be mended.
[ -w "$shim" ] || exit 0
# shellcheck source=hooks/git/shim.sh
. "$shim"
AUTOMATON_MENDING=1 automaton_reinstall 2>/dev/null
