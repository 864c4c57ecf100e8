"""Evidence: what running the project's tests on several versions of a change shows about it."""
