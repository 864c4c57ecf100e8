import tempfile
from pathlib import Path

import pytest

from tests.sandbox import program
from tests.views.tmux import Tmux


@pytest.fixture
def board(repo):
    opened = []

    def open_board(*options, size=(120, 36)):
        socket = Path(sockets) / str(len(opened))
        opened.append(Tmux(program("tmux"), socket, repo.path, ["git", "automaton", "board", *options], size))
        return opened[-1]

    # A socket's path must be short.
    with tempfile.TemporaryDirectory(dir="/tmp") as sockets:
        yield open_board
        for terminal in opened:
            terminal.close()
