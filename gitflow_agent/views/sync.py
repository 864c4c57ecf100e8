"""What a sync has done."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any


def sync_text(report: Mapping[str, Any]) -> str:
    moved = "mirrored" if report["mirror"] else f"received {report['received']} events, sent {report['sent']}"
    return f"{report['remote']}: {moved}"


def sync_notices(report: Mapping[str, Any]) -> list[str]:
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
