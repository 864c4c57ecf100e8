# The git hooks of git automaton. `git automaton init` writes this file anew, and `uninstall` removes it.
#
# It is sourced: by a stub in the hooks folder (automaton_via=folder), by git's config (automaton_via=config), or by a
# line in somebody else's hook. So it exits only to refuse, gives standard input back, and holds under `set -eu`.
# Edition 2.
# shellcheck shell=sh

automaton_python={python}
automaton_entry={entry}
automaton_name=${automaton_hook:-${0##*/}}
automaton_name=${automaton_name%.legacy}
automaton_git_dir=${GIT_DIR:-.git}

automaton_program() {
    if [ -x "$automaton_python" ] && [ -f "$automaton_entry" ]; then
        "$automaton_python" -I -S "$automaton_entry" "$@"
    elif command -v git-automaton >/dev/null 2>&1; then
        git-automaton "$@"
    else
        automaton_off=$(git rev-parse --path-format=absolute --git-common-dir)/automaton-hooks/off
        if [ -f "$automaton_off" ]; then return 0; fi
        printf 'error: git automaton guards this repository, but is no longer at %s\n' "$automaton_entry" >&2
        printf ' hint: install it again and run `git automaton init`; or, to go on without it, a person creates %s\n' \
            "the file $automaton_off" >&2
        return 1
    fi
}

automaton_is_ours() {
    [ -x "$1" ] && { read -r automaton_line && read -r automaton_line; } <"$1" || return 1
    case $automaton_line in automaton_*/automaton-hooks/*) return 0 ;; esac
    return 1
}

automaton_read_head() {
    [ -f "$automaton_git_dir/HEAD" ] && read -r automaton_head <"$automaton_git_dir/HEAD" || return 1
    # With reftable the file is only a placeholder.
    if [ "$automaton_head" = "ref: refs/heads/.invalid" ]; then
        automaton_head=$(git symbolic-ref --quiet HEAD) || :
    fi
}

automaton_is_rebasing() {
    [ -d "$automaton_git_dir/rebase-merge" ] || [ -d "$automaton_git_dir/rebase-apply" ] || return 1
    automaton_read_head && [ "${automaton_head#*/}" = "$automaton_head" ]
}

# `git commit`, which alone sets both variables, has prepare-commit-msg judge the same index next. Refusing any
# earlier is worth a second start of Python only where it spares the wait for another hook.
automaton_is_judged_next() {
    [ -n "${GIT_INDEX_FILE-}" ] && [ -n "${GIT_AUTHOR_DATE-}" ] || return 1
    case ${automaton_via-} in
    config) [ ! -x "$automaton_git_dir/hooks/pre-commit" ] ;;
    folder) [ ! -x "$automaton_kept" ] && automaton_is_ours "${0%/*}/prepare-commit-msg" ;;
    *) return 1 ;;
    esac
}

# No editor has touched the message, and it names just the task that the branch is named after.
automaton_has_trailer() {
    [ "${GIT_EDITOR-}" = : ] && [ -f "${1-}" ] && automaton_read_head || return 1
    automaton_named=
    while read -r automaton_line || [ -n "$automaton_line" ]; do
        case $automaton_line in [Aa][Uu][Tt][Oo][Mm]*:*) automaton_named=$automaton_named$automaton_line ;; esac
    done <"$1"
    [ "$automaton_named" = "Automaton-Task: ${automaton_head##*/}" ]
}

automaton_can_skip() {
    if [ -z "${AUTOMATON_PROBE-}" ]; then
        case $automaton_name in
        pre-commit) automaton_is_rebasing || automaton_is_judged_next ;;
        prepare-commit-msg) automaton_is_rebasing ;;
        commit-msg) automaton_is_rebasing || automaton_has_trailer "$@" ;;
        *) false ;;
        esac && return 0
    fi
    # Git runs the hooks folder after its config, and once is enough.
    [ "${automaton_via-}" = config ] && automaton_is_ours "$(git rev-parse --git-path hooks)/$automaton_name"
}

automaton_reinstall() {
    automaton_program init </dev/null >/dev/null || :
}

# Whenever lefthook installs, it renames the hooks that it finds and never runs them.
automaton_mend() {
    for automaton_other in pre-commit prepare-commit-msg commit-msg pre-push; do
        if automaton_is_ours "${0%/*}/$automaton_other.old"; then
            automaton_reinstall
            return 0
        fi
    done
}

automaton_give_input() {
    case $automaton_name in pre-push | pre-receive) ;; *) return 0 ;; esac
    if [ -z "$automaton_input" ]; then exec </dev/null; else exec <<END
$automaton_input
END
    fi
}

# Sets automaton_shell to the kept hook's interpreter and flags, unless it is no shell script or must see its own link.
automaton_is_shell() {
    automaton_shell=/bin/sh
    read -r automaton_line <"$automaton_kept" || :
    case "$automaton_line " in
    '#!'*[/\ ]sh\ * | '#!'*[/\ ][bd]ash\ * | '#!'*[/\ ][kz]sh\ *) automaton_shell=${automaton_line#??} ;;
    '#!'*) return 1 ;;
    *) command -p grep -Iq . "$automaton_kept" || return 1 ;;
    esac
    [ ! -L "$automaton_kept" ] || ! command -p grep -Eq 'readlink|realpath|0:[AP]' "$automaton_kept"
}

automaton_run_kept() {
    if automaton_is_shell; then
        # Its own shell runs the stub, which then evaluates it, so $0 and BASH_SOURCE are what they always were.
        # Git never spells a path like this, so a hook that starts git cannot pass the request on.
        case $0 in /* | ?:/*) automaton_self=${0%%/*}/././${0#*/} ;; *) automaton_self=././$0 ;; esac
        # shellcheck disable=SC2086
        automaton_as=$automaton_self automaton_kept=$automaton_kept $automaton_shell "$automaton_self" "$@"
        return
    fi
    for automaton_other in "${0%/*}"/* "${0%/*}"/.[!.]*; do
        automaton_link=${automaton_kept%/*}/${automaton_other##*/}
        case ${automaton_other##*/} in *.sample | pre-commit | *commit-msg | pre-push | pre-receive) continue ;; esac
        if [ ! -e "$automaton_other" ] || [ -e "$automaton_link" ] || [ -L "$automaton_link" ]; then continue; fi
        if [ -f "$automaton_other" ] && automaton_is_ours "$automaton_other"; then continue; fi
        command -p ln -s "../hooks/${automaton_other##*/}" "$automaton_link"
    done
    "$automaton_kept" "$@"
}

# Git LFS installs no hook where ours is, and without one a push leaves the large files behind.
automaton_stands_in_for_lfs() {
    case ${automaton_via-} in
    folder) automaton_common=${0%/*}/.. ;;
    '') automaton_has_only_our_line 2>/dev/null <"$0" || return 1
        automaton_common=$(git rev-parse --git-common-dir) ;;
    *) return 1 ;;
    esac
    automaton_has_lfs || return 1
    [ "${automaton_via-}" != folder ] || [ ! -x "$automaton_kept" ] ||
        ! command -p grep -Eq '^[^#]*git[ -]lfs +pre-push' "$automaton_kept"
}

# As a file of husky's has in a new work tree. In any other, what follows our line may still refuse the push.
automaton_has_only_our_line() {
    read -r automaton_line && [ "$automaton_line" = '#!/bin/sh' ] || return 1
    read -r automaton_line && [ "${automaton_line#automaton_sh=}" != "$automaton_line" ] || return 1
    ! read -r automaton_line && [ -z "$automaton_line" ]
}

# Starts no program. `lfs.storage` can move the objects, but LFS leaves its section in the config all the same.
automaton_has_lfs() {
    [ ! -d "$automaton_common/lfs/objects" ] || return 0
    while read -r automaton_line; do
        [ "$automaton_line" != "[lfs]" ] || return 0
    done <"$automaton_common/config"
    return 1
}

automaton_push_large_files() {
    if command -v git-lfs >/dev/null 2>&1; then
        git lfs pre-push "$@"
    elif [ -n "$(git ls-files -- ':(top,attr:filter=lfs)' 2>/dev/null)" ]; then
        printf 'error: this repository has files in Git LFS, which cannot be sent because git-lfs is not on PATH\n' >&2
        printf ' hint: install Git LFS or add it to PATH, then push again\n' >&2
        return 1
    fi
}

automaton_kept=${0%/*}/../automaton-hooks/$automaton_name
case $automaton_name in
pre-commit | prepare-commit-msg | commit-msg | pre-push | pre-receive)
    case $automaton_name in pre-push | pre-receive) automaton_input=$(command -p cat) || exit 1 ;; esac
    if ! automaton_can_skip "$@"; then
        automaton_give_input
        if ! automaton_program hook "$automaton_name" "$@"; then
            # `doctor` has its answer, and gave this process group no other work. Other people's hooks must not run.
            if [ -n "${AUTOMATON_PROBE_ALONE-}" ]; then kill 0; fi
            exit 1
        fi
        if [ "${automaton_via-}" = folder ]; then automaton_mend; fi
    fi
    ;;
post-checkout)
    # Only husky's hooks lead here: a new work tree, which has no earlier commit, lacks their folder.
    case ${1:-none} in
    *[!0]*) ;;
    *)
        if [ -z "${automaton_via-}" ]; then
            automaton_reinstall 2>/dev/null
            automaton_program hook new-work-tree || :
        fi
        ;;
    esac
    ;;
esac
if [ "${automaton_via-}" = folder ] && [ -x "$automaton_kept" ]; then
    automaton_give_input
    automaton_run_kept "$@" || exit
fi
# Last, so that nothing is uploaded for a push that the gate or the kept hook refuses.
if [ "$automaton_name" = pre-push ] && automaton_stands_in_for_lfs; then
    automaton_give_input
    automaton_push_large_files "$@" || exit
fi
automaton_give_input
