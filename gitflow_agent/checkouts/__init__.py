"""Work trees in which checks and agents run."""
