"""The errors that users see."""

EXIT_REFUSED = 1
EXIT_USAGE = 2
EXIT_WAITING = 3
EXIT_HALTED = 4
EXIT_TIME_LIMIT = 5
EXIT_INTERRUPTED = 130


class Refusal(Exception):
    """Something was not done: `code` is for scripts, `message` names the cause and `hint` the next step.

    Its class is its kind, which says whose doing it is. This one is the user's, and the four below are the others.
    """

    def __init__(self, code: str, message: str, hint: str = "", exit_code: int = EXIT_REFUSED) -> None:
        super().__init__(message)
        self.code = code
        self.message = message
        self.hint = hint
        self.exit_code = exit_code

    def __reduce__(self) -> tuple[type, tuple[str, str, str, int]]:
        return Refusal, (self.code, self.message, self.hint, self.exit_code)


class EnvironmentFault(Refusal):
    """The machine, a remote or a program is not as it has to be. No other attempt at the work would help."""


class WorkFault(Refusal):
    """The change or the document is not good enough, and another attempt may mend it.

    `mending` says how, for an agent in a run. It neither commits nor advances, so a hint that says to is not for it.
    """

    def __init__(self, code: str, message: str, hint: str = "", mending: str | None = None) -> None:
        super().__init__(code, message, hint)
        self.mending = hint if mending is None else mending


class Overtaken(Refusal):
    """Somebody or something else has moved the task on, has it, or comes first."""


class Drift(Refusal):
    """What the phase forbids has been changed."""

    def __init__(self, message: str, hint: str = "") -> None:
        super().__init__("drift", message, hint)


class Unreadable(EnvironmentFault):
    """The ledger cannot be judged here at all. Any other refusal during a replay only voids one event."""


def did_you_mean(word: str, known: list[str]) -> str:
    from difflib import get_close_matches

    close = get_close_matches(word, known, n=1)
    return f"did you mean `{close[0]}`?" if close else f"use one of: {', '.join(known)}"
