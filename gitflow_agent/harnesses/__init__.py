"""What we know of each harness."""

RUNNABLE = ("claude", "codex", "gemini", "opencode", "copilot", "aider")
"""Those that a loop can call."""
