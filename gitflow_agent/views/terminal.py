"""Tasks, events and status as plain lines. Everything that people or agents wrote is escaped here."""

from __future__ import annotations

import time
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from click import style

from gitflow_agent.rules.state import Remark, State, Task
from gitflow_agent.rules.text import one_line, visible

_LOST = "the trunk no longer has {0}; run `git automaton land {0}`"
_REMARK_LABELS = {"ask": "question", "reject": "rejected", "verdict": "referee"}


def table(rows: Sequence[Sequence[str]]) -> str:
    """Aligned columns; the last one may be of any width."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)][:-1]
    return "\n".join("  ".join([*map(str.ljust, row, widths), row[-1]]).rstrip() for row in rows)


def facts(pairs: Iterable[tuple[str, object]]) -> str:
    return table([(style(f"{label}:", dim=True), one_line(str(value))) for label, value in pairs if value])


def quoted(text: str) -> str:
    """A bar before each line, so that the text cannot pass for our own output."""
    return "\n".join(f"│ {line}" for line in visible(text).rstrip("\n").split("\n"))


def moment(seconds: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(seconds))


def standing(summary: Mapping[str, Any]) -> str:
    return f"{summary['phase']}, waits for {summary['waiting']}" if summary["waiting"] else str(summary["phase"])


def task_rows(summaries: Sequence[Mapping[str, Any]]) -> str:
    return table([(each["id"], f"P{each['priority']}", standing(each), one_line(each["title"])) for each in summaries])


def task_details(state: State, task: Task) -> str:
    approvals = [f"{'change' if each['change'] else each['phase']} by {each['person']}" for each in task.approvals]
    pairs = [
        ("phase", standing(task.summary())),
        ("workflow", f"{task.workflow}: {progress(task.phases, task.phase)}"),
        ("priority", str(task.priority)),
        ("scope", ", ".join(task.scope) or "the whole tree"),
        ("branch", task.branch),
        ("claimed by", task.claim and task.claim["name"]),
        ("parent", task.parent),
        ("after", ", ".join(task.after)),
        ("artifact", task.artifact),
        ("approved", ", ".join(approvals)),
        ("checks passed", "; ".join(task.checks)),
        ("verdict", task.verdict),
        *(("concern", concern) for concern in task.concerns),
        ("cost", task.cost_usd and f"${task.cost_usd:.2f}"),
        ("landed with", task.landing and task.landing[:12]),
    ]
    parts = [heading(task.summary()), facts(pairs), task.text and quoted(task.text)]
    parts += map(remark, [*task.feedback, *task.questions, *filter(None, [task.parked])])
    if task.children:
        parts += ["subtasks:", task_rows([state.task(child).summary() for child in task.children])]
    return "\n".join(filter(None, parts))


def heading(summary: Mapping[str, Any]) -> str:
    return f"{style(summary['id'], bold=True)}  {one_line(summary['title'])}"


def progress(phases: list[str], current: str) -> str:
    return " > ".join(f"[{name}]" if name == current else name for name in phases)


def remark(given: Remark) -> str:
    return f"{_REMARK_LABELS.get(given['kind'], given['kind'])} ({one_line(given['by'])}):\n{quoted(given['text'])}"


def next_line(step: str) -> str:
    return f"{style('next:', bold=True)} {one_line(step)}"


def status_text(status: Mapping[str, Any], loops: str) -> str:
    task, scopes = status["task"], status["may_change"]
    may_change = "nothing" if scopes is None else " and, of those, ".join(map(", ".join, scopes)) or "the whole tree"
    pairs = [
        ("branch", (status["branch"] or "none (detached)") + ("" if task else ", with no task")),
        ("phase", task and standing(task)),
        ("workflow", task and progress(status["phases"], task["phase"])),
        (
            "may change",
            may_change if scopes is not None or not task or not task["artifact"] else f"only {task['artifact']}",
        ),
        ("by hand", status["manual_until"] and f"commits without a task pass until {moment(status['manual_until'])}"),
        ("stale", status["stale"] and "the branch no longer holds the change that was judged"),
        *(("concern", concern) for concern in status["concerns"]),
        ("unpublished", status["unpublished"] and f"{status['unpublished']} events; run `git automaton sync`"),
        ("not shared", status["unshared"]),
        *(("lost", _LOST.format(each)) for each in status["lost_landings"]),
        ("gate off", status["trunk_problem"]),
    ]
    parts = [task and heading(task), facts(pairs), *map(remark, status["remarks"])]
    if others := [each for each in status["waiting"] if not task or each["id"] != task["id"]]:
        parts += [f"waiting for a person ({status['waiting_count']}):", task_rows(others)]
    return "\n".join([*filter(None, [*parts, loops]), next_line(status["next"])])


def event_rows(events: Sequence[Mapping[str, Any]]) -> str:
    def described(event: Mapping[str, Any]) -> str:
        void = style(f"  (void: {event['void']})", fg="red") if event["void"] else ""
        return str(event["summary"]) + void + (f"\n{quoted(event['text'])}" if event.get("text") else "")

    return table([(e["id"][:10], moment(e["time"]), one_line(e["signer"] or "unsigned"), described(e)) for e in events])
