"""The task's trailer in a commit message. Messages stay bytes, since they can be in any encoding."""

from __future__ import annotations

import os

from gitflow_agent.git.quick_queries import comment_marks, is_cherry_picking
from gitflow_agent.guard.commits import TASK_TRAILER
from gitflow_agent.rules.errors import Refusal
from gitflow_agent.system.files import read_if_present

TYPE_CHECKING = False
if TYPE_CHECKING:
    from gitflow_agent.git.location import Location

TEMPLATE_COPY = "automaton-template"
"""In the git directory: the template that the editor was opened with, so that we can tell if it was left untouched."""

_PREFIX = f"{TASK_TRAILER}:".encode()
_SIGN_OFF = b"Signed-off-by: "
_SCISSORS = b" ------------------------ >8 ------------------------"


class CommitMessage:
    def __init__(self, path: str, comments: tuple[bytes, ...]) -> None:
        """`comments` are what the lines that git will drop begin with."""
        self._path = path
        self._comments = comments
        lines = (read_if_present(path) or b"").split(b"\n")
        end = next((at for at, line in enumerate(lines) if line.rstrip().endswith(_SCISSORS)), len(lines))
        while end and (not lines[end - 1].strip() or lines[end - 1].startswith(comments)):
            end -= 1
        self._lines = lines[:end]
        self._rest = lines[end:] or [b""]

    def tasks(self) -> list[str]:
        return [line[len(_PREFIX) :].strip().decode(errors="replace") for line in self._lines if _names_task(line)]

    def own_text(self) -> bytes:
        """Without it, git aborts the commit, and a trailer must not make it think otherwise."""
        lines = [line for line in self._lines if not line.startswith((_SIGN_OFF, *self._comments))]
        return b"\n".join(line.rstrip() for line in lines if line.strip() and not _names_task(line))

    def name_task(self, task: str | None) -> None:
        """Replaces the trailers that are there."""
        lines = [line for line in self._lines if not _names_task(line)]
        while lines and not lines[-1].strip():
            lines.pop()
        if task:
            kept = [line for line in lines if not line.startswith(self._comments)]
            if not _ends_in_trailers(kept):
                lines.append(b"")
            lines.append(_PREFIX + b" " + task.encode())
        with open(self._path, "wb") as file:
            file.write(b"\n".join(lines + self._rest))


def prepare_message(location: Location, task: str, path: str, source: str | None) -> None:
    """Before the editor. `source` is git's word for where the message comes from."""
    # Git keeps lines that look like comments, such as `#12: Fix it`, in a message that no editor sees.
    is_final = source == "message" and os.environ.get("GIT_EDITOR") == ":"
    message = CommitMessage(path, () if is_final else comment_marks(location.root))
    copy = os.path.join(location.git_dir, TEMPLATE_COPY)
    if source == "template":
        with open(copy, "wb") as file:
            file.write(message.own_text())
        return
    if os.path.exists(copy):
        os.unlink(copy)
    # A message from another commit may name another task by rights. One that was typed is left for the check.
    is_reused = is_cherry_picking(location) or source in ("commit", "merge", "squash")
    if message.own_text() and message.tasks() != [task] and (is_reused or not message.tasks()):
        message.name_task(task)


def finish_message(location: Location, task: str, path: str) -> None:
    """After the editor."""
    message = CommitMessage(path, comment_marks(location.root))
    if others := [name for name in message.tasks() if name != task]:
        said = f"the message names the task {others[0]}, but this is the branch of {task}"
        raise Refusal("wrong_trailer", said, f"remove its `{TASK_TRAILER}:` line, and the right one is added")
    if message.own_text() not in (b"", read_if_present(os.path.join(location.git_dir, TEMPLATE_COPY))):
        if message.tasks() != [task]:
            message.name_task(task)
    elif message.tasks() and os.environ.get("GIT_EDITOR") != ":":
        message.name_task(None)


def _names_task(line: bytes) -> bool:
    return line[: len(_PREFIX)].lower() == _PREFIX.lower()


def _ends_in_trailers(lines: list[bytes]) -> bool:
    """As git sees it: a last paragraph of trailers only, or a quarter of them if git itself wrote one."""
    blanks = [at for at, line in enumerate(lines) if not line.strip()]
    if not blanks or not any(line.strip() for line in lines[: blanks[-1]]):
        return False
    paragraph = [line for line in lines[blanks[-1] + 1 :] if not line[:1].isspace()]
    by_git = [line for line in paragraph if line.startswith((_SIGN_OFF, b"(cherry picked from commit "))]
    trailers = [line for line in paragraph if line in by_git or _is_trailer(line)]
    return bool(trailers) and len(trailers) * (4 if by_git else 1) >= len(paragraph)


def _is_trailer(line: bytes) -> bool:
    """Older git takes a URL for one, and newer git does not. A paragraph of our own suits both."""
    key, colon, value = line.partition(b":")
    return bool(colon) and key.replace(b"-", b"").isalnum() and not value.startswith(b"//")
