"""The report: one page that holds its data as JSON. Its script puts that text into text nodes, and nowhere else."""

from __future__ import annotations

import json
import time
from base64 import b64encode
from collections import defaultdict
from hashlib import sha256
from html import escape
from typing import Any

from gitflow_agent.ledger import queries
from gitflow_agent.ledger.log import all_events
from gitflow_agent.ledger.store import Ledger
from gitflow_agent.loop import figures
from gitflow_agent.rules.state import Task
from gitflow_agent.rules.text import one_line, shorten, visible
from gitflow_agent.system.templates import fill, shipped
from gitflow_agent.views.costs import cost_value
from gitflow_agent.views.overview import phase_order, project_name

_TEXT_SHOWN = 2000
_SCRIPTS = ("basics.js", "charts.js", "graph.js", "task.js", "page.js")


def report_data(ledger: Ledger) -> dict[str, Any]:
    tasks: list[Task] = sorted(queries.records(ledger, "task").values(), key=lambda task: (task.priority, task.created))
    signers: dict[str, int] = {}
    timelines = defaultdict(list)
    for event, kind, task, signer, moment, summary, void, _ in all_events(ledger):
        who = signers.setdefault(one_line(signer or "unsigned"), len(signers))
        detail = summary.partition(": ")[2] if task else summary.removeprefix(kind).lstrip(": ")
        timelines[task].append(
            [event[:10], moment, kind, who, "" if kind == "create" else detail, *filter(None, [void])]
        )
    costs = cost_value(figures.spending(ledger))
    for row in costs["by_model"]:
        row["model"] = one_line(row["model"] or "")
    return {
        "project": project_name(ledger),
        "made": int(time.time()),
        "root": ledger.root,
        "tip": ledger.tip,
        "events": ledger.index.length(),
        "phases": phase_order(ledger, {task.phase for task in tasks}),
        "people": list(map(one_line, ledger.policy.people)),
        "signers": list(signers),
        "tasks": [_task(task, timelines[task.id]) for task in tasks],
        "other_events": [event for event in timelines[None] if event[2] not in ("merge", "spend") or event[5:]],
        "costs": costs,
        "ticks": [[each.task, each.time, each.outcome, each.score] for each in figures.ticks(ledger)],
    }


def report_page(data: dict[str, Any]) -> str:
    # Always the shipped files: a report goes to other people, and must not run a script from the work tree.
    folder = shipped("templates") / "report"
    script = "".join((folder / name).read_text("utf-8") for name in _SCRIPTS)
    style = (folder / "report.css").read_text("utf-8")
    values = {
        "title": escape(data["project"]),
        "policy": f"default-src 'none'; base-uri 'none'; script-src '{_hash(script)}'; style-src '{_hash(style)}'",
        "style": style,
        "script": script,
        "data": json.dumps(data, separators=(",", ":")).replace("<", "\\u003c"),
    }
    return fill((folder / "report.html").read_text("utf-8"), values)


def _task(task: Task, timeline: list[list[Any]]) -> dict[str, Any]:
    remarks = [] if task.closed else [*task.questions, *filter(None, [task.parked])]
    optional = {
        "waiting": task.waiting,
        "holder": task.claim and one_line(task.claim["name"]),
        "parent": task.parent,
        "after": task.after,
        "scope": list(map(one_line, task.scope)),
        "text": "" if task.closed else visible(shorten(task.text, _TEXT_SHOWN)),
        "remarks": [visible(shorten(remark["text"], _TEXT_SHOWN)) for remark in remarks],
        "approvals": [
            [one_line(given["person"]), "the change" if given["change"] else given["phase"], given["event"][:10]]
            for given in task.approvals
        ],
        "checks": list(map(one_line, task.checks)),
        "verdict": task.verdict,
        "cost": round(task.cost_usd, 4),
        "ended": task.ended,
    }
    required = {"id": task.id, "title": one_line(task.title), "phase": task.phase, "priority": task.priority}
    return required | {"workflow": task.workflow, "timeline": timeline} | {k: v for k, v in optional.items() if v}


def _hash(text: str) -> str:
    return "sha256-" + b64encode(sha256(text.encode()).digest()).decode()
