"""What git and the harnesses call."""
