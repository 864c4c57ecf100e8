"""What a sync has done."""

from __future__ import annotations

from gitflow_agent.rules.text import counted
from gitflow_agent.trunk.sync import SyncReport


def sync_text(report: SyncReport) -> str:
    moved = (
        "mirrored" if report["mirror"] else f"received {counted(report['received'], 'event')}, sent {report['sent']}"
    )
    return f"{report['remote']}: {moved}"


def sync_notices(report: SyncReport) -> list[str]:
    """Not escaped yet."""
    notices = [f"`{event['summary']}` is void: {event['void']}" for event in report["void"]]
    notices += [f"{title} has landed" for title in report["landed"]]
    if report["removed"]:
        notices.append(
            f"removed {report['removed']} refs with code that release 0.1.0 had published on {report['remote']};"
            " replace any secret that was ever in a judged change"
        )
    if report["not_removed"]:
        notices += [
            f"warning: {report['remote']} still has code that release 0.1.0 published: {report['not_removed']}",
            "allow those refs to be deleted there, and sync again",
        ]
    return notices
