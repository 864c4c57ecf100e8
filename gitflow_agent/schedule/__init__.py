"""Scheduled ticks, and the tool's own update."""
