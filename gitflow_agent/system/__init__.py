"""Templates, files and child processes."""
