"""Bringing in plans and other trackers, with a file for each format."""
