"""What `verify` has found."""

from __future__ import annotations

from typing import TYPE_CHECKING

from gitflow_agent.rules.text import counted, one_line

if TYPE_CHECKING:
    from gitflow_agent.trunk.verify import VerifyReport

_SHOWN = 10


def verification_text(report: VerifyReport) -> str:
    pinned = "" if report["root_pinned"] else " (not pinned: give --root to check it)"
    lines = [f"root {report['root']}{pinned}", f"{counted(report['events'], 'event')}, {report['void']} void"]
    for event in report["void_events"][-_SHOWN:]:
        lines.append(f"void {event['id'][:12]} {event['summary']}: {event['void']}")
    for commit in report["lying_views"][-_SHOWN:]:
        lines.append(f"the tree of {commit[:12]} does not show the true state")
    for lying in report["lying_checkpoints"]:
        remedy = "an admin must remove the key that signed it" if lying["in_force"] else "its key has been removed"
        lines.append(f"the checkpoint {lying['id'][:12]} vouches for a false state: {remedy}")
    if report["from_checkpoint"]:
        lines.append(f"the events before the checkpoint {report['from_checkpoint'][:12]} were not replayed")
    if report["checked_against"]:
        lines.append(f"no rewind, going by {report['checked_against'][-1]}")
    else:
        lines.append("a rewind cannot be ruled out: there is no earlier tip to check against")
    if "explained" in report:
        lines += [f"{each['commit'][:12]} is explained by {each['by']}" for each in report["explained"]]
        lines.append("the trunk gate accepts the range")
    lines += [f"passed: {check}" for check in report.get("checks", ())]
    lines += [f"not shown: {note}" for note in report.get("not_shown", ())]
    lines += [f"the evidence of {task} was made again, and holds" for task in report.get("evidence", ())]
    lines += [f"for the reviewer: {concern}" for concern in report.get("concerns", ())]
    if "for_the_witness" in report:
        lines.append(report["for_the_witness"])
    return "\n".join(map(one_line, lines))
