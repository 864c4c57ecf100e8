"""Judged changes: measuring them, making them again from commits, and finding them in history."""
