"""What an import brought in, and what it could not."""

from __future__ import annotations

from typing import Any

from gitflow_agent.importing.intake import Intake
from gitflow_agent.importing.plans import FIELD, Plan
from gitflow_agent.rules.text import one_line, some
from gitflow_agent.views.terminal import next_line, table

_SHOWN = 20


def import_value(plan: Plan, intake: Intake, dry_run: bool) -> dict[str, Any]:
    created = [
        {
            "id": fields["task"],
            **{name: fields[name] for name in ("title", "parent", "closed")},
            "after": fields["after"] or [],
            "priority": 2 if fields["priority"] is None else fields["priority"],
        }
        for fields in intake.created
    ]
    left_out = [{"what": what, "where": places} for what, places in plan.left_out.items()]
    return {
        "format": plan.format,
        "dry_run": dry_run,
        "created": created,
        "existing": intake.existing,
        "left_out": left_out,
    }


def import_text(value: dict[str, Any]) -> str:
    created, dry_run = value["created"], value["dry_run"]
    shown = created if dry_run or len(created) <= _SHOWN else []
    lines = [table([(e["id"], f"P{e['priority']}", e["closed"] or "open", one_line(e["title"])) for e in shown])]
    if value["left_out"]:
        lines.append("not carried over:")
    if fields := [each["what"].removeprefix(FIELD) for each in value["left_out"] if each["what"].startswith(FIELD)]:
        lines.append(f"  the field{'s' * (len(fields) > 1)} {some(fields, _SHOWN)}")
    for each in value["left_out"]:
        more = f", and {len(each['where']) - 1:,} more" if len(each["where"]) > 1 else ""
        if not each["what"].startswith(FIELD):
            lines.append(one_line(f"  {each['what']}: {each['where'][0]}{more}"))
    closed = sum(bool(each["closed"]) for each in created)
    outcome = f"{'would import' if dry_run else 'imported'} {len(created):,} task{'s' * (len(created) != 1)}"
    outcome += f" ({value['format']})" + (f", {closed:,} of them closed" if closed else "")
    lines.append(outcome + (f"; {len(value['existing']):,} here already" if value["existing"] else ""))
    if created:
        lines.append(next_line("run it again without `--dry-run`" if dry_run else "run `git automaton list --tree`"))
    return "\n".join(filter(None, lines))
