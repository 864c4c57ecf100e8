"""Connecting harnesses to the guard."""
