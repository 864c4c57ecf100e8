"""The CI job of each forge."""
