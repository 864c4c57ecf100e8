"""beads' `issues.jsonl`."""

from __future__ import annotations

from datetime import datetime

from gitflow_agent.importing.plans import Entry, Item, Plan

_SECTIONS = {"design": "Design", "acceptance_criteria": "Acceptance criteria", "notes": "Notes"}
_DERIVED = ("_type", "content_hash", "dependency_count", "dependent_count", "comment_count")


def looks_like_beads(entries: list[Entry]) -> bool:
    return any(
        "id" in entry and "key" not in entry and ("issue_type" in entry or "status" in entry) for entry in entries
    )


def read_beads(entries: list[Entry]) -> Plan:
    plan = Plan("beads")
    newest = _newest_versions(entries, plan)
    deleted = {key for key, entry in newest.items() if entry.text("status").casefold() == "tombstone"}
    for key, entry in newest.items():
        if key in deleted or entry.get("ephemeral") or entry.get("is_template"):
            plan.leave_out("deleted issues, wisps and templates", entry.place)
            deleted.add(key)
    for key, entry in newest.items():
        if key not in deleted:
            item = plan.add(Item(entry.place, entry.text("id"), entry.text("title")))
            item.text = entry.sections("description", _SECTIONS)
            item.priority = plan.priority(entry.text("priority"), entry.place)
            item.closed = plan.ending(entry.text("status"), entry.place)
            for link in entry.many("dependencies"):
                _add_link(plan, item, Entry(link, entry.place), deleted)
            entry.leave_out_unread(plan, _DERIVED)
    return plan


def _newest_versions(entries: list[Entry], plan: Plan) -> dict[str, Entry]:
    """A merge of the file can leave several lines for one issue."""
    newest: dict[str, Entry] = {}
    for entry in entries:
        key = entry.text("id") or entry.place
        if entry.text("_type") not in ("", "issue"):
            plan.leave_out("records that are not issues", entry.place)
        elif key in newest:
            older, newest[key] = sorted((newest[key], entry), key=_updated_at)
            plan.leave_out("older versions of an issue", older.place)
        else:
            newest[key] = entry
    return newest


def _updated_at(entry: Entry) -> tuple[float, str]:
    """Each machine writes the time in its own zone, so the texts alone do not sort."""
    written = entry.text("updated_at")
    try:
        return datetime.fromisoformat(written).timestamp(), written
    except (ValueError, OverflowError, OSError):
        return 0, written


def _add_link(plan: Plan, item: Item, link: Entry, deleted: set[str]) -> None:
    other, kind = link.text("depends_on_id"), link.text("type").casefold() or "blocks"
    if other in deleted or other.startswith("external:"):
        plan.leave_out("links to deleted issues, or into other projects", item.place)
    elif kind == "blocks":
        item.after.append(other)
    elif kind == "parent-child" and item.parent is None:
        item.parent = other
    else:
        plan.leave_out("a second parent" if kind == "parent-child" else f"`{kind}` links", item.place)
