"""The forges: a file for each, their list in `registry`, and the CI jobs that they run."""
