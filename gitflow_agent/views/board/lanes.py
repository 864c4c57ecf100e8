"""Columns of cards. Only what is in view gets drawn, so ten thousand cards cost no more than ten."""

from __future__ import annotations

from typing import ClassVar, NamedTuple

from rich.text import Text
from textual import events
from textual.binding import Binding, BindingType
from textual.message import Message
from textual.widget import Widget

from gitflow_agent.rules.text import one_line
from gitflow_agent.views.board.snapshot import ACTIVITY, Card, Lane

_NARROWEST = 24
_WIDEST = 60
_HEAD_LINES = 1
_CARD_LINES = 2
_FLAGS = {"approve": "yellow", "answer": "cyan", "land": "green"}


class Grid(NamedTuple):
    """What fits on the screen."""

    lanes: int
    lane_width: int
    cards: int


class Lanes(Widget, can_focus=True):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up,k", "move(0, -1)", show=False),
        Binding("down,j", "move(0, 1)", show=False),
        Binding("left,h", "move(-1, 0)", show=False),
        Binding("right,l", "move(1, 0)", show=False),
        Binding("home,g", "move(0, -1000000)", show=False),
        Binding("end,G", "move(0, 1000000)", show=False),
    ]
    ALLOW_SELECT = False

    class Moved(Message):
        pass

    def __init__(self) -> None:
        super().__init__()
        self._lanes: list[Lane] = []
        self._lane = self._row = self._first_lane = self._first_row = 0

    @property
    def selected(self) -> Card | None:
        cards = self._lanes[self._lane].cards if self._lanes else []
        return cards[self._row] if cards else None

    def show(self, lanes: list[Lane], keep: Card | None) -> None:
        """The cursor follows `keep` wherever it has gone, and otherwise stays where it is."""
        self._lanes = lanes
        if keep:
            for number, lane in enumerate(lanes):
                for row, card in enumerate(lane.cards):
                    if card.name == keep.name and card.kind == keep.kind:
                        self._place(number, row)
                        return
        self._place(self._lane, self._row)

    def rewind(self) -> None:
        self._lane = self._row = 0

    def action_move(self, lanes: int, rows: int) -> None:
        self._place(self._lane + lanes, self._row - self._first_row if lanes else self._row + rows)
        self.post_message(self.Moved())

    def on_click(self, event: events.Click) -> None:
        if offset := event.get_content_offset(self):
            lane = self._first_lane + offset.x // self._grid().lane_width
            self._place(lane, self._top_of(lane) + (offset.y - _HEAD_LINES) // _CARD_LINES)
            self.post_message(self.Moved())

    def on_mouse_scroll_down(self) -> None:
        self.action_move(0, 1)

    def on_mouse_scroll_up(self) -> None:
        self.action_move(0, -1)

    def render(self) -> Text:
        across, width, down = self._grid()
        gap = " " if across > 1 else ""
        self._first_lane = _window(self._first_lane, self._lane, across, len(self._lanes))
        self._first_row = _window(
            self._first_row, self._row, down, len(self._lanes[self._lane].cards) if self._lanes else 0
        )
        columns = [self._column(n, down) for n in range(len(self._lanes))[self._first_lane :][:across]]
        lines = [Text() for _ in range(_HEAD_LINES + down * _CARD_LINES)]
        for column in columns:
            for line, cell in zip(lines, column + [Text() for _ in lines], strict=False):
                cell.truncate(width - len(gap), overflow="ellipsis", pad=True)
                line.append_text(cell).append(gap)
        return Text("\n", no_wrap=True).join(lines)

    def _place(self, lane: int, row: int) -> None:
        self._lane = max(0, min(lane, len(self._lanes) - 1))
        self._row = max(0, min(row, len(self._lanes[self._lane].cards) - 1)) if self._lanes else 0
        self.refresh()

    def _grid(self) -> Grid:
        across = max(1, min(len(self._lanes), self.size.width // _NARROWEST))
        width = max(2, self.size.width // across)
        if across > 1:
            width = min(width, _WIDEST)
        return Grid(across, width, max(1, (self.size.height - _HEAD_LINES) // _CARD_LINES))

    def _top_of(self, lane: int) -> int:
        return self._first_row if lane == self._lane else 0

    def _column(self, number: int, down: int) -> list[Text]:
        top = self._top_of(number)
        lines = [self._head(number, down)]
        for row, card in enumerate(self._lanes[number].cards[top : top + down], top):
            lines += _card_lines(card, is_selected=number == self._lane and row == self._row)
        return lines

    def _head(self, number: int, down: int) -> Text:
        title, cards = self._lanes[number]
        if cards and cards[0].kind == ACTIVITY:
            count = ""
        elif number == self._lane and len(cards) > down:
            count = f"{self._row + 1:,}/{len(cards):,}"
        else:
            count = f"{len(cards):,}"
        last_in_view = self._first_lane + self._grid().lanes - 1
        before = "‹" if number == self._first_lane and number > 0 else " "
        beyond = " ›" if number == last_in_view and number < len(self._lanes) - 1 else ""
        return Text.assemble(before, (title, "bold"), (f" {count}", "dim"), beyond)


def _card_lines(card: Card, is_selected: bool) -> list[Text]:
    mark = ("▌" if is_selected else " ", "#7aa5ff")
    ground = "on #2b3a55" if is_selected else ""
    title = (one_line(card.title), "bold" if is_selected else "")
    flag = (f"{card.flag} " if card.flag else "", _FLAGS.get(card.flag, "red"))
    return [
        Text.assemble(mark, title, style=ground),
        Text.assemble(mark, flag, (one_line(card.details), "dim"), style=ground),
    ]


def _window(first: int, cursor: int, size: int, total: int) -> int:
    """Where a window of `size` begins once it has moved just enough to show the cursor."""
    return max(0, min(max(first, cursor - size + 1), cursor, total - size))
