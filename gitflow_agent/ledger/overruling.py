"""Who may let a credential into the ledger. A command opens several ledgers, so this goes with the thread."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import local

_thread = local()


@contextmanager
def overruled_by(ask: Callable[[str], bool] | None) -> Iterator[None]:
    """`ask` gets the refusal's message. Other threads, such as a run's jobs and the board's, ask nobody."""
    before = getattr(_thread, "ask", None)
    _thread.ask = ask
    try:
        yield
    finally:
        _thread.ask = before


def is_overruled(message: str) -> bool:
    ask = getattr(_thread, "ask", None)
    return bool(ask and ask(message))
