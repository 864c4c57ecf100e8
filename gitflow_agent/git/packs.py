"""Packing loose objects."""

from __future__ import annotations

from gitflow_agent.git.repository import DURABLE, Repository


def pack_loose(repository: Repository, tip: str, known: list[str]) -> None:
    """Those that `tip` reaches and `known` does not. A failure costs only disk space, so it is not reported."""
    revisions = "".join([f"{tip}\n", *(f"^{commit}\n" for commit in known)])
    target = str(repository.common_dir / "objects" / "pack" / "pack")
    options = ("--revs", "--incremental", "--local", "--non-empty", "--delta-base-offset", "-q")
    if repository.attempt(*DURABLE, "pack-objects", *options, target, input=revisions.encode()).returncode == 0:
        repository.attempt("prune-packed", "-q")
        # What `git commit` does too: once there are many packs git merges them, as the user's config allows.
        repository.attempt("maintenance", "run", "--auto", "--quiet")
