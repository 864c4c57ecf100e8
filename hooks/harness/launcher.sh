# Every harness's hook sources this, with the arguments HARNESS EVENT, and its path in ga_sh.
# `git automaton connect` writes it anew.
# shellcheck shell=sh

# Once it has started, the hook always exits with 0.
[ -x {python} ] && {python} -I -S {entry} hook "$@" && exit 0
command -v git-automaton >/dev/null && git-automaton hook "$@" && exit 0

# The program is gone or broken. Writing tools are refused; reading and the shell stay, so that it can be mended.
[ "$2" = before ] || exit 0
writes='"(tool|{tool_keys})": ?"({writing_tools})(file|editor|notebook)?"'
payload=$(cat)
if [ -z "$payload" ] || printf '%s' "$payload" | tr -d _ | grep -Eiq "$writes"; then
    echo "git automaton guards this repository, but cannot start. A person installs it again and runs" \
        "\`git automaton connect $1\`, or goes on without it by deleting $ga_sh" >&2
    exit 2
fi
