"""Runs inside the Python of the project under test: 3.8 or later, with the standard library alone."""
