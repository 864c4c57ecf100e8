"""Results by test from a check's command: a file for each test runner, and their list in `running`."""
