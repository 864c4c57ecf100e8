"""Loops, mandates and the end of a run, as plain lines. Everything that people or agents wrote is escaped here."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from click import style

from gitflow_agent.rules.loop_rules import RUNNING
from gitflow_agent.rules.policy import Limits
from gitflow_agent.rules.text import counted, one_line
from gitflow_agent.views.story import spend_line, step_with, story_sections
from gitflow_agent.views.terminal import facts, moment, next_line, quoted, standing, table

if TYPE_CHECKING:
    from gitflow_agent.loop.summary import Summary, TaskReport
    from gitflow_agent.loop.terms import Mandate

Row = Mapping[str, Any]
"""A loop, or a part of one, as `--json` shows it."""
_PLANS_CHECKS = (
    "the policy has none, so the plan proposes set-up and check commands. They run in the sandbox, unless you have "
    "switched that off, and only the set-up has the network. You sign them with the result"
)
_SOURCES = {
    "backlog": "the ready tasks",
    "audit": "the audit's findings",
    "checks": "failing checks on the trunk",
    "goal": "a goal",
    "explore": "tasks that it proposes",
    "run": "one run, with raised limits",
}


def summary_text(summary: Summary) -> str:
    reason = f" ({summary.reason})" if summary.outcome == "halted" else ""
    story = summary.story
    parts = [f"{style(summary.outcome.replace('_', ' ') + reason, bold=True)}: {one_line(summary.message)}"]
    parts += story_sections(story) if story and story.tasks else []
    if summary.blocked:
        parts.append("\n".join([style("Not worked on", bold=True), *map(_task_line, summary.blocked)]))
    ending = [f"note: {one_line(notice)}" for notice in summary.notices]
    if story and (story.iterations or story.spending):
        ending.append(spend_line(story, "this run"))
    if step := (story and step_with(story.commands)) or summary.next:
        ending.append(next_line(step))
    return "\n\n".join(filter(None, [*parts, "\n".join(ending)]))


def mandate_text(mandate: Mandate, usual: Limits) -> str:
    terms = mandate.terms
    changed = [
        f"{name} {getattr(usual, name):,g} > {value:,g}"
        for name, value in terms.limits.items()
        if value != getattr(usual, name)
    ]
    others = len(mandate.workers) - 1
    stands_in_for = "approval of its own specs and plans; each change still needs a person's"
    pairs = [
        ("work", _SOURCES[terms.source]),
        ("may change", terms.makes_tasks and (", ".join(terms.scope) or "the whole tree")),
        ("workflow", terms.makes_tasks and terms.workflow),
        ("limits", _limits(terms.limits_over(usual), terms.max_cost_usd, terms.max_tokens)),
        ("not the policy's", ", ".join(changed)),
        ("workers", f"this clone and {others} more" if others else "this clone"),
        ("checks", terms.plans_checks and _PLANS_CHECKS),
        ("stands in for", terms.makes_tasks and stands_in_for),
    ]
    parts = [style(f"A mandate for {terms.loop}", bold=True), terms.goal and quoted(terms.goal), facts(pairs)]
    return "\n".join(filter(None, parts))


def loop_rows(loops: Sequence[Row]) -> str:
    return table([(each["name"], _state(each), _SOURCES[each["source"]], _used(each)) for each in loops])


def loop_text(loop: Row) -> str:
    pairs = [
        ("state", _state(loop) + (f": {loop['message']}" if loop["message"] else "")),
        ("work", _SOURCES[loop["source"]]),
        ("scope", ", ".join(loop["scope"])),
        ("mandate", loop["signed_by"] and f"signed by {loop['signed_by']}"),
        ("interval", loop["interval"] and f"{loop['interval'] / 60:g} minutes"),
        ("schedule", loop.get("schedule")),
        ("limits", _limits(Limits(**loop["limits"]), loop["max_cost_usd"], loop["max_tokens"])),
        ("used", _used(loop["used"])),
        ("in all", loop["used"]["iterations"] != loop["iterations"] and _used(loop)),
        ("last tick", _tick(loop["last_tick"])),
        ("last failure", loop.get("last_failure")),
        ("open tasks", loop["source"] != "goal" and ", ".join(loop["tasks"])),
    ]
    journal = loop["journal"] and "journal:\n" + quoted("\n".join(loop["journal"]))
    parts = [style(loop["name"], bold=True), loop["goal"] and quoted(loop["goal"]), facts(pairs), _plan(loop), journal]
    return "\n".join(filter(None, parts))


def progress_text(loops: Sequence[Row]) -> str:
    """For `status`: each loop that is not complete, with a goal's plan and the last failure."""
    parts = []
    for loop in loops:
        tick = loop["last_tick"]
        failure = loop.get("last_failure") or (tick and tick["outcome"] in ("failed", "drifted") and _tick(tick))
        # That state means only that nothing halts it. Agents that are at work are listed by themselves.
        state = "" if loop["state"] == RUNNING else f"{_state(loop)}, "
        parts += [f"loop {loop['name']}: {state}{_used(loop)}", _plan(loop)]
        if failure:
            parts.append(f"  last failure: {one_line(failure)}")
    return "\n".join(filter(None, parts))


def _task_line(report: TaskReport) -> str:
    why = f": {one_line(report.why)}" if report.why else ""
    step = f"; {one_line(report.next)}" if report.next and not report.task.waiting else ""
    return f"  {report.task.id}: {standing(report.task.summary())}{why}{step}"


def _plan(loop: Row) -> str:
    def after(entry: Row) -> str:
        return f" (after {', '.join(map(str, entry['needs']))})" if entry["needs"] else ""

    return table([(f"  {e['number']}.", e["id"], standing(e), one_line(e["title"]) + after(e)) for e in loop["plan"]])


def _state(loop: Row) -> str:
    return str(loop["state"]) + (f" ({loop['reason']})" if loop["state"] == "halted" else "")


def _used(used: Row) -> str:
    iterations = counted(used["iterations"], "iteration")
    return f"{iterations}, ${used['cost_usd']:.2f}, {used['tokens']:,} tokens"


def _limits(limits: Limits, max_cost_usd: float | None, max_tokens: int | None) -> str:
    whole = [f"{limits.iterations} iterations"]
    if max_cost_usd:
        whole.append(f"${max_cost_usd:.2f}")
    if max_tokens:
        whole.append(f"{max_tokens:,} tokens")
    task = f"${limits.task_cost_usd:.2f} and {limits.task_tokens:,} tokens a task"
    return f"{', '.join(whole)} in all; {task}; ${limits.daily_cost_usd:.2f} a day"


def _tick(tick: Row | None) -> str:
    if tick is None:
        return ""
    return " ".join(
        filter(None, [moment(tick["time"]), tick["task"], tick["phase"], f"{tick['outcome']}:", tick["text"]])
    )
