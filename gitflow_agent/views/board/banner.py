"""The two lines at the top of the board, and its colours."""

from __future__ import annotations

from rich.color import parse_rgb_hex
from rich.style import Style
from rich.terminal_theme import TerminalTheme
from rich.text import Text

from gitflow_agent.rules.text import shorten
from gitflow_agent.views.board.snapshot import INBOX, LOOPS, TASKS, Snapshot, open_count

# Background, text, and then black, red, green, yellow, blue, magenta, cyan and white.
_PALETTE = "12161e e4e8ef 12161e ff8585 5ccb86 f5b449 7aa5ff d69bff 6cd0e0 e4e8ef"
_GROUND, _TEXT, *_NAMED = map(parse_rgb_hex, _PALETTE.split())
COLOURS = TerminalTheme(_GROUND, _TEXT, [*_NAMED])


def banner(snapshot: Snapshot, view: str, status: str, width: int) -> Text:
    counts = {INBOX: len(snapshot.inbox), TASKS: open_count(snapshot), LOOPS: len(snapshot.loops)}
    first = Text(f" {shorten(snapshot.project, 24)} ", "bold") if width >= 70 else Text()
    for name, count in counts.items():
        if name == view:
            look = "bold #0f1218 on #7aa5ff"
        elif name == INBOX and count:
            look = "yellow"
        else:
            look = "not bold"
        label = f"[{name.title()} {count:,}]" if name == view else f" {name.title()} {count:,} "
        first.append(" ").append(label, Style.parse(look) + Style.from_meta({"@mouse.up": f"app.view('{name}')"}))
    phases = (Text.assemble((f"{lane.title} ", "dim"), f"{len(lane.cards):,}") for lane in snapshot.phases)
    second = Text(" ") + Text(" › ", "dim").join(phases)
    if not status and snapshot.unpublished:
        status = f"{snapshot.unpublished:,} unpublished"
    lines = [
        _spread(first, Text(snapshot.spend, "not bold"), width),
        _spread(second, Text(status, "yellow"), width, right_first=True),
    ]
    return Text("\n", no_wrap=True).join(lines)


def _spread(left: Text, right: Text, width: int, right_first: bool = False) -> Text:
    room = width - right.cell_len - 2
    if not right_first and left.cell_len > room:
        return left
    left.truncate(max(1, room), overflow="ellipsis", pad=True)
    return Text.assemble(left, " ", right)
