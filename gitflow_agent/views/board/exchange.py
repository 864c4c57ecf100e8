"""Syncing behind the board, in a process without a terminal: there neither git nor ssh can prompt over the screen."""

from __future__ import annotations

import asyncio
import subprocess
import sys
import tempfile
from pathlib import Path

from gitflow_agent.ledger.sharing import exchange, lost, take_losses
from gitflow_agent.rules.errors import Refusal
from gitflow_agent.views.board.snapshot import open_ledger

_POLL_SECONDS = 0.05


async def exchange_quietly(folder: Path, push: bool) -> str:
    """Why it failed, if it did. If the board closes meanwhile, the process still finishes."""
    with tempfile.TemporaryFile() as output:
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, "push" if push else "fetch"],
            cwd=folder,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        while process.poll() is None:
            await asyncio.sleep(_POLL_SECONDS)
        if process.returncode == 0:
            return ""
        output.seek(0)
        return output.read().decode(errors="replace") or "the sync failed"


def losses(folder: Path) -> list[str]:
    """Taken here and not by the process, which may outlive the board and then has nobody to tell."""
    try:
        return [lost(entry) for entry in take_losses(open_ledger(folder))]
    except (Refusal, OSError):
        return []


if __name__ == "__main__":
    try:
        exchange(open_ledger(Path.cwd()), push=sys.argv[1] == "push")
    except Refusal as refusal:
        sys.stdout.buffer.write(refusal.message.encode(errors="replace"))
        sys.exit(refusal.exit_code)
