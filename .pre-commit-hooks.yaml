# The trunk gate has no pre-push hook here: the framework passes on only one of the refs that are pushed.
- id: automaton-pre-commit
  name: git automaton (paths)
  description: Refuses files that the task's phase may not change.
  entry: hooks/git/framework.sh pre-commit
  language: script
  stages: [pre-commit]
  always_run: true
  pass_filenames: false
  minimum_pre_commit_version: 3.2.0
- id: automaton-prepare-commit-msg
  name: git automaton (paths and trailer)
  description: Adds the task's trailer, and judges the paths even under --no-verify.
  entry: hooks/git/framework.sh prepare-commit-msg
  language: script
  stages: [prepare-commit-msg]
  always_run: true
  minimum_pre_commit_version: 3.2.0
- id: automaton-commit-msg
  name: git automaton (trailer)
  description: Checks the task's trailer.
  entry: hooks/git/framework.sh commit-msg
  language: script
  stages: [commit-msg]
  always_run: true
  minimum_pre_commit_version: 3.2.0
- id: automaton-evidence
  name: git automaton evidence
  description: Runs the old tests on the new code, and the new tests on mutants, for the commits that are being pushed.
  # pre-commit puts this hook's own Python first on PATH, and the project's tests must not run with that one.
  entry: >-
    sh -c 'program=$(command -v git-automaton); PATH=${PATH#"$VIRTUAL_ENV/bin:"}; unset VIRTUAL_ENV;
    exec "$program" evidence ${PRE_COMMIT_TO_REF:+"$PRE_COMMIT_FROM_REF..$PRE_COMMIT_TO_REF"} "$@"' sh
  language: python
  stages: [pre-push, manual]
  always_run: true
  pass_filenames: false
