"""Markdown for a pull request or a release: the outcome first, then who signed what, with the documents folded away."""

from __future__ import annotations

import time
from collections.abc import Sequence

from gitflow_agent.changes.judged import has_judged_change
from gitflow_agent.changes.named import named_tasks
from gitflow_agent.git.diffs import changed_files, patch
from gitflow_agent.ledger.log import events_of
from gitflow_agent.ledger.signatures import key_fingerprint
from gitflow_agent.ledger.store import Ledger
from gitflow_agent.rules.documents import decode
from gitflow_agent.rules.pulls import PullRecord
from gitflow_agent.rules.state import Change, Task
from gitflow_agent.rules.text import counted, one_line, shorten, some
from gitflow_agent.tasks.showing import showing_of_task
from gitflow_agent.trunk.accounts import ChangeFacts, RangeAccount, facts_of_task
from gitflow_agent.trunk.attributions import Attribution, Signature
from gitflow_agent.views.evidence import showing_markdown
from gitflow_agent.views.markdown import fenced, folded, inline

_DOCUMENT_SHOWN = 20_000
_EVENTS_SHOWN = 50


def review_range(ledger: Ledger, account: RangeAccount) -> str:
    refused = account.unexplained
    rows = [(each.commit[:10], f"❌ {each.reason.message} ({some(each.paths, 3)})") for each in refused]
    rows += [(commit[:10], f"✅ {_part_of(part)}") for commit, parts in account.parts.items() for part in parts]
    rows += [(each.commit[:10], f"✅ {each.by}{_approved_by(each.facts.approvals)}") for each in account.changes]
    accepted = "## ✅ This has landed, with approval" if account.parts else "## ✅ The trunk gate accepts this"
    parts = ["## ❌ The trunk gate refuses this" if refused else accepted]
    if account.unguarded:
        parts.append(f"⚠️ {inline(_unguarded(account))}.")
    if rows or not account.unguarded:
        parts.append(_table(("Commit", "Explained by"), rows) if rows else "It changes nothing.")
    tasks = [part.task for parts in account.parts.values() for part in parts if part.task]
    if refused:
        parts.append(f"**Next:** {inline(refused[0].reason.hint)}")
        tasks += [task for task in named_tasks(ledger, account.old, account.new) if not task.parent]
    changes = [each.facts for each in account.changes]
    told = {facts.task.id for facts in changes if facts.task}
    changes += [
        facts_of_task(ledger, task) for task in {task.id: task for task in tasks if task.id not in told}.values()
    ]
    parts += [review_task(ledger, facts.task, facts) if facts.task else _review_change(facts) for facts in changes]
    return "\n\n".join(filter(None, parts))


def left_unattested(account: RangeAccount) -> list[str]:
    """For a terminal, a line each."""
    lines = [_unguarded(account)] if account.unguarded else []
    lines += [f"{commit[:12]}: the range holds only a part of its change" for commit in account.parts]
    lines += [f"{each.commit[:12]} {each.subject}: {each.reason.message}" for each in account.unexplained]
    return [one_line(f"not attested: {line}") for line in lines]


def _unguarded(account: RangeAccount) -> str:
    commits = counted(len(account.unguarded), "commit")
    return f"{commits} up to {account.unguarded[-1][:10]} came before {account.branch} was guarded: none is judged"


def _approved_by(approvals: Sequence[Signature]) -> str:
    people = dict.fromkeys(each.approver for each in approvals if each.signed == "change")
    return f", approved by {', '.join(people)}" if people else ""


def _part_of(part: Attribution) -> str:
    whole = part.task.id if part.task else f"the change “{part.title}”"
    people = ", ".join(dict.fromkeys(each.approver for each in part.signatures))
    ground = "by a bot" if part.exemption else f"approved by {people}"
    return f"part of {whole}, {ground}; landed with {(part.landing or '')[:10]}"


def _review_change(facts: ChangeFacts) -> str:
    """Empty where the range's own table has said all that there is."""
    rows = [row for row in _people_rows(facts) if row[1]]
    unknown = [("Written by", "not recorded: it was made outside any task")] if facts.kind == "change" else []
    return f"### {inline(facts.title)}\n\n{_table(('', ''), [*rows, *unknown])}" if rows else ""


def _people_rows(facts: ChangeFacts) -> list[tuple[str, str]]:
    exemption = facts.exemption
    return [
        *((f"Approved: {_what(each)}", _signature(each)) for each in facts.approvals),
        *((f"No longer counts: {_what(each)}", _signature(each)) for each in facts.lapsed),
        ("Bot", f"{exemption['actor']}, within {', '.join(exemption['paths'])}" if exemption else ""),
        *(("Pull request", _pull(pull)) for pull in facts.pulls),
    ]


def _what(signature: Signature) -> str:
    return "the change" if signature.signed == "change" else signature.signed


def _signature(signature: Signature) -> str:
    seen = signature.witnessed
    how = f"as {seen.login} in {seen.pull}, witnessed by" if seen else "with the key"
    when = f", {_day(signature.time)}" if signature.time else ""
    event = f" ({signature.event[:10]})" if signature.event else ""
    return f"{signature.person}{when}{event}, {how} {key_fingerprint(signature.key)}"


def _pull(pull: PullRecord) -> str:
    makers = f", made by {', '.join(pull['makers'])}" if pull["makers"] else ""
    return pull["url"] + makers + (f"; its checks: {pull['checks']}" if pull["checks"] else "")


def review_task(ledger: Ledger, task: Task, facts: ChangeFacts) -> str:
    objects = ledger.repository.objects
    showing = showing_of_task(ledger, task) if facts.evidence else None
    is_own = facts.kind == "task"
    rows = [
        ("Task", f"{task.id} ({task.workflow})"),
        ("Phase", task.phase + (f", waits for {task.waiting}" if task.waiting else "")),
        ("Scope", "; within ".join(", ".join(scope) for scope in ledger.state.scopes(task)) or "the whole tree"),
        ("Finished by", "" if is_own else f"the change “{facts.title}”"),
        *_people_rows(facts),
        *(("Written by", author.describe()) for author in facts.people.authors),
        ("⚠️ Retitled, with no signature", task.title if task.title != task.approved_title else ""),
        ("Approved", "" if facts.approvals else "by nobody yet"),
        ("Change", _size(ledger, task, task.change) if task.change and is_own else ""),
        ("Checks passed", "; ".join(facts.checks) or ("none were run" if is_own else "")),
        ("Verdict", facts.verdict or ""),
        *(("⚠️ Needs a person", concern) for concern in task.concerns if not showing),
        *(("Subtask", f"{child.title} ({child.phase})") for child in map(ledger.state.task, task.children)),
        ("Cost", f"${task.cost_usd:.2f}, {task.tokens:,} tokens" if task.cost_usd or task.tokens else ""),
    ]
    documents = {name: decode(objects.content(blob), name) for name, blob in task.artifacts.items()}
    if not documents and task.text:
        documents = {"Description": task.text}
    events = [
        (entry.id[:10], entry.signer or "unsigned", entry.summary + (f" (void: {entry.void})" if entry.void else ""))
        for entry in events_of(ledger, task.id)
    ]
    counts = f"the last {_EVENTS_SHOWN} of {len(events)}" if events[_EVENTS_SHOWN:] else str(len(events))
    if task.closed and ledger.index.get("began_at"):
        counts += "; a checkpoint leaves out earlier ones, and their findings"
    return "\n\n".join(
        [
            f"### {inline(task.approved_title)}",
            *([f"<{task.link}>"] if task.link else []),
            *([showing_markdown(showing)] if showing else []),
            _table(("", ""), [row for row in rows if row[1]]),
            *(_document(name, text) for name, text in documents.items()),
            folded(f"State commits ({counts})", _table(("Commit", "Signer", "Event"), events[-_EVENTS_SHOWN:])),
        ]
    )


def _document(name: str, text: str) -> str:
    cut = f" (the first {_DOCUMENT_SHOWN:,} of {len(text):,} characters)" if len(text) > _DOCUMENT_SHOWN else ""
    return folded(name + cut, fenced(shorten(text, _DOCUMENT_SHOWN), "markdown"))


def _size(ledger: Ledger, task: Task, change: Change) -> str:
    repository = ledger.repository
    if not has_judged_change(ledger, task):
        return "its branch is not in this clone"
    patches = [patch(repository, each) for each in changed_files(repository, change["base"], change["result"])]
    lines = f"+{sum(each.added for each in patches)} -{sum(each.removed for each in patches)}"
    return f"{lines} in {some([each.change.path for each in patches])}"


def _table(header: tuple[str, ...], rows: Sequence[Sequence[str]]) -> str:
    lines = [header, ("---",) * len(header), *([inline(cell) for cell in row] for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _day(seconds: int) -> str:
    """In UTC, since the text is read in other places than it is made."""
    return time.strftime("%Y-%m-%d", time.gmtime(seconds))
