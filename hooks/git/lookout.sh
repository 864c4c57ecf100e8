# Git takes an ignored file for one that may be deleted, and has no hook for `git worktree remove`. But it asks its
# file system monitor before it looks at a work tree, and in this work tree the monitor is this script.
# shellcheck shell=sh disable=SC3013

exec >/dev/null 2>&1
lookout=$GIT_DIR/automaton-lookout

for mark in "$lookout"/drafts/*; do
    folder=.automaton/tasks/${mark##*/}
    if [ ! -f "$mark" ] || [ -L .automaton ] || [ -L .automaton/tasks ] || [ -L "$folder" ]; then continue; fi
    set --
    for file in "$folder"/* "$folder/.known.json"; do
        if [ -f "$file" ] && [ ! -L "$file" ]; then set -- "$@" "$file"; fi
    done
    spare=$GIT_DIR/../../automaton/drafts/${mark##*/}/${GIT_DIR##*/}
    [ -d "$spare" ] || mkdir -p "$spare"
    cp -f "$@" "$spare"
done

# Each mark names a file that we hid from git, and has the time at which we wrote that file.
for mark in "$lookout"/hidden/*; do
    if [ ! -f "$mark" ] || ! read -r file <"$mark" || [ ! -f "$file" ] || [ -L "${file%/*}" ]; then continue; fi
    if [ "$file" -nt "$mark" ] || [ "$file" -ot "$mark" ]; then
        if cmp -s "${file%/*}/.gitignore" "$lookout/ignores/${mark##*/}"; then rm -f "${file%/*}/.gitignore"; fi
        rm -f "$mark"
    fi
done

# With no answer, git looks at every file itself.
exit 1
