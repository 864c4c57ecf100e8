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
