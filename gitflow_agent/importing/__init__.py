"""Bringing in plans and other trackers: a format is read into a plan, and the plan becomes tasks."""
