"""What an agent needs to know about a task, in about 1,000 tokens however large the project is."""

from __future__ import annotations

import os
from pathlib import Path
from shlex import quote
from typing import TYPE_CHECKING, NamedTuple

from gitflow_agent.guard.briefings import NOW, ONCE_APPROVED
from gitflow_agent.guard.derive import permit_for
from gitflow_agent.ledger.store import Ledger
from gitflow_agent.rules.comments import without_comments
from gitflow_agent.rules.documents import decode
from gitflow_agent.rules.evidence_rules import evidence_text
from gitflow_agent.rules.policy import Policy
from gitflow_agent.rules.review_phases import is_in_review
from gitflow_agent.rules.reviewed import has_been_reviewed
from gitflow_agent.rules.state import Remark, Task, phrase
from gitflow_agent.rules.text import one_line, shorten, some, visible
from gitflow_agent.rules.workflows import ENDED
from gitflow_agent.settings import load_settings
from gitflow_agent.system.templates import fill, locate_template, read_text, select, shipped
from gitflow_agent.tasks.blanks import spec_of
from gitflow_agent.tasks.comments import HEADING, HeardComment, comments_for, comments_text
from gitflow_agent.tasks.lookup import current_task
from gitflow_agent.tasks.next_steps import next_for
from gitflow_agent.tasks.readers import ATTENDED, Reader

if TYPE_CHECKING:
    from gitflow_agent.rules.findings import ReviewFinding

LIMIT = 4200
"""In bytes, which follow tokens more closely than characters do in other scripts."""
_LIMIT_IN_A_LOOP = 2 * LIMIT
"""Its agent runs no command of ours to read the rest."""
_NO_TASK = """`git automaton` guards this repository: files change only in a task. Reading needs none.
Before any edit, run `git automaton new "TITLE" --text "THE PERSON'S WORDS"` with what fits the size and risk:
{choices}
For a feature, add `--scope GLOB` for each path that may change, tests and docs too. Then do what it prints."""
_CHOICES = {
    "quick": "`--quick`: a typo, a dependency bump, a few lines that need no test",
    "fix": "`--fix`: a bug that a test can show",
    "standard": "`--workflow standard --start`: a small feature",
    "full": "`--workflow full --start`: a large or risky one",
    "spike": "`--spike`: a throw-away experiment",
}
_NO_AUTOPILOT = "Autopilot is off: after this phase, report the state and the next command, and wait."
_AGAIN = "Mend what it has come back for. `git automaton brief` repeats this phase's instructions."
_STANDS = "This very change has been reviewed in this phase, and that report stands. Write no new one."
_SINCE = """This phase has seen an earlier version of the change. In place of the whole diff, review what \
`{command}` shows, and say what you checked this time. It leaves out what only came from the trunk."""
_SINCE_IN_A_LOOP = """This phase has seen an earlier version of the change, so the diff below has only what has \
changed since. Review that, and say what you checked this time."""
_OWN_INSTRUCTIONS = """These instructions are also for work beside a person. Where they have you commit, run \
`git automaton`, question the person or wait, the rules of this run hold instead."""


class BriefPart(NamedTuple):
    heading: str
    text: str
    source: str
    """Where to read all of it."""


def task_brief(
    ledger: Ledger,
    task: Task,
    next_step: bool = True,
    with_request: bool = True,
    with_comments: bool = True,
    reader: Reader = ATTENDED,
) -> str:
    """`ledger` is opened in the task's work tree. A loop moves the task on itself, and adds the comments itself."""
    head = [f"# Task {task.id}: {one_line(task.title)}", "\n".join(_facts(ledger, task))]
    is_spec = with_request and (task.reproduction or not task.artifacts)
    request = BriefPart("The request", _quoted(spec_of(ledger, task)) if is_spec else "", _shown_by(task))
    parts = [*_instructions(ledger, task, reader), *_what_came_back(ledger, task, reader), request, _remarks(task)]
    if with_comments:
        parts.append(_all_comments(ledger, task))
    parts += _project_notes(ledger.repository.project)
    if not reader.attended:
        return _assemble(head, [_without_command(part) for part in parts], [], _LIMIT_IN_A_LOOP)
    return _assemble(head, parts, _closing_lines(ledger, task) if next_step else [])


def sequel(ledger: Ledger, task: Task, heading: str = NOW) -> str:
    """For an agent that has just moved the task on: only what it has not been told yet."""
    is_back = task.position == ledger.state.work_position(task) and has_been_reviewed(ledger.state, task)
    instructions = _instructions(ledger, task)
    if is_back and not task.waiting:
        instructions = [part._replace(text=_AGAIN) for part in instructions]
    parts = [part._replace(heading=f"{heading}{task.phase}") for part in instructions]
    parts += [*_what_came_back(ledger, task), _remarks(task), _all_comments(ledger, task)]
    return _assemble([], parts, [f"May change: {_may_change(ledger, task)}", *_closing_lines(ledger, task)])


def comments_section(ledger: Ledger, task: Task, comments: list[HeardComment]) -> str:
    """By itself, and within the limit of a brief. Empty where there are none."""
    return _assemble([], [_comments(ledger, task, comments)], [])


def brief_here(ledger: Ledger) -> str:
    """For the current branch, with or without a task."""
    task = current_task(ledger)
    if task and not task.closed:
        return task_brief(ledger, task)
    from gitflow_agent.tasks.status import status

    head = _NO_TASK.format(choices="\n".join(f"- {choice}" for choice in _choices(ledger.policy)))
    step = visible(status(ledger)["next"])
    tail = [] if "git automaton new" in step else [f"If the person asks what is next: {step}"]
    return _assemble([head], _project_notes(ledger.repository.project), tail)


def _closing_lines(ledger: Ledger, task: Task) -> list[str]:
    return [f"Next: {visible(next_for(ledger, task))}", *pace(ledger, task)]


def pace(ledger: Ledger, task: Task) -> list[str]:
    is_going_on = task.phase in ENDED or task.waiting or load_settings(ledger.repository.project).autopilot
    return [] if is_going_on else [_NO_AUTOPILOT]


def _choices(policy: Policy) -> list[str]:
    """A team that has a default of its own wants it for features."""
    shipped = [choice for name, choice in _CHOICES.items() if name in policy.workflows]
    if policy.default_workflow in _CHOICES:
        return shipped
    return [*(choice for choice in shipped if "--start" not in choice), "`--start`: any feature"]


def _what_came_back(ledger: Ledger, task: Task, reader: Reader = ATTENDED) -> list[BriefPart]:
    return [*_failed_verdict(ledger, task), *_earlier_reviews(ledger, task, reader), *_open_evidence(ledger, task)]


def _failed_verdict(ledger: Ledger, task: Task) -> list[BriefPart]:
    """For the author. It stays among the task's remarks until the work has been handed in again."""
    names = [
        phase.artifact for phase in ledger.state.phases(task) if phase.verdict and phase.artifact in task.artifacts
    ]
    if not names or not any(remark["kind"] == "verdict" for remark in task.feedback):
        return []
    from gitflow_agent.tasks.wording.reviews import failure

    pointer = next(remark["text"] for remark in reversed(task.feedback) if remark["kind"] == "verdict")
    name = next((name for name in names if pointer.endswith(f"/{name}")), names[-1])
    cause = failure(decode(ledger.repository.objects.content(task.artifacts[name]), name))
    return [BriefPart("The verdict", f"{_quoted(cause)}\n{pointer}", f"{task.folder}/{name}")]


def _without_command(part: BriefPart) -> BriefPart:
    return part._replace(source="") if part.source.startswith("`git automaton") else part


def _remarks(task: Task) -> BriefPart:
    said = [remark for remark in task.feedback if remark["kind"] != "verdict"]
    remarks = [*said[-3:], *task.questions[-2:], *filter(None, [task.parked])]
    return BriefPart("What people said, latest first", "\n".join(map(_remark, reversed(remarks))), _shown_by(task))


def _all_comments(ledger: Ledger, task: Task) -> BriefPart:
    is_loop = bool(os.environ.get("AUTOMATON_ROLE"))
    return _comments(ledger, task, [] if task.phase in ENDED else comments_for(ledger, task, is_loop))


def _comments(ledger: Ledger, task: Task, comments: list[HeardComment]) -> BriefPart:
    logs = [f"`git automaton log {name} --json`" for name in dict.fromkeys(each.task for each in comments)]
    return BriefPart(HEADING, comments_text(ledger, task, comments), " and ".join(logs))


def _shown_by(task: Task) -> str:
    return f"`git automaton show {task.id}`"


def _facts(ledger: Ledger, task: Task) -> list[str]:
    state = ledger.state
    signed = {given["phase"] for given in task.approvals if given["blob"]}
    written = [phase for phase in state.phases(task)[: task.position] if phase.artifact in task.artifacts]
    approved = [phase.artifact for phase in written if phase.name in signed]
    others = [phase.artifact for phase in written if phase.name not in signed]
    facts = {
        "State": f"{phrase(task)}, waiting for {task.waiting}" if task.waiting else phrase(task),
        "Phases": some(task.phases, 12),
        "May change": _may_change(ledger, task),
        "At most": size_limit(ledger, task),
        "Approved, and binding": some([f"{task.folder}/{name}" for name in approved]),
        "Also written": some([f"{task.folder}/{name}" for name in others]),
        "Sent back by the referee": f"see {task.folder}/" if task.verdict == "fail" else "",
        "Part of": task.parent,
    }
    return [f"- {name}: {value}" for name, value in facts.items() if value]


def size_limit(ledger: Ledger, task: Task) -> str:
    if task.phase in ENDED:
        return ""
    phase = ledger.state.phase(task)
    limits = {"files": phase.max_files, "lines": phase.max_lines}
    return " and ".join(f"{limit} {unit}" for unit, limit in limits.items() if limit)


def _may_change(ledger: Ledger, task: Task) -> str:
    allowed = [task.artifact] if task.artifact else []
    scopes = permit_for(ledger.state, task).scopes
    if scopes is not None and ledger.state.phase(task).reproduces:
        allowed.append(", within ".join(["tests", *(some(scope, 8) for scope in scopes[:-1])]))
    elif scopes is not None:
        allowed.append(" and, of those, ".join(some(scope, 8) for scope in scopes) or "any file")
    return shorten("; ".join(allowed), 400) or "nothing"


def _instructions(ledger: Ledger, task: Task, reader: Reader = ATTENDED) -> list[BriefPart]:
    if task.phase in ENDED:
        return []
    heading = NOW + task.phase
    if task.waiting:
        text = "Only a person can move this on. Tell them what is needed and the command, then stop."
        return [BriefPart(heading, text, "")]
    if has_been_reviewed(ledger.state, task):
        from gitflow_agent.tasks.reviews import standing_review

        if standing_review(ledger, task):
            return [BriefPart(heading, _STANDS, "")]
    part = _from_file(heading, ledger.repository.project, f"prompts/{task.phase}.md", "prompts/default.md")
    values = {"task": task.id, "title": one_line(task.title), "artifact": task.artifact or "", "phase": task.phase}
    text = select(part.text, reader._asdict()).strip()
    if (
        not reader.attended
        and "<if attended>" not in part.text
        and not part.source.startswith(str(shipped("templates")))
    ):
        text = f"{_OWN_INSTRUCTIONS}\n\n{text}"
    return [part._replace(text=fill(text, values))]


def _earlier_reviews(ledger: Ledger, task: Task, reader: Reader) -> list[BriefPart]:
    """The author gets the findings that block, a reviewer its own, and the referee all that have no answer."""
    if task.phase in ENDED or task.waiting or not has_been_reviewed(ledger.state, task):
        return []
    from gitflow_agent.tasks.reviews import findings_of, last_reviewed, standing_review

    found = sorted(
        (each for each in findings_of(ledger, task) if not each.is_answered), key=lambda each: not each.blocks
    )
    if not is_in_review(ledger.state, task):
        return [_findings("Blocking findings to mend", [each for each in found if each.blocks], task)]
    if standing_review(ledger, task):
        return []
    seen = last_reviewed(ledger, task)
    wording = _SINCE if reader.attended else _SINCE_IN_A_LOOP
    since = wording.format(command=f"git diff {seen[:12]} {quote(task.branch or 'HEAD')} --") if seen else ""
    is_referee = ledger.state.phase(task).verdict
    own = [each for each in found if is_referee or each.phase == task.phase]
    return [
        BriefPart("Since the last review", since, "the task's log"),
        _findings("Findings with no answer yet", own, task),
    ]


def _open_evidence(ledger: Ledger, task: Task) -> list[BriefPart]:
    """A reviewer gets all that is open, as leads. An author whose work has come back gets what it can mend."""
    state = ledger.state
    if task.phase in ENDED or task.waiting or state.is_planning(task) or not evidence_text(state, task):
        return []
    from gitflow_agent.rules.evidence import recorded_evidence

    evidence = recorded_evidence(state, task)
    if evidence is None:
        return []
    is_review = is_in_review(state, task)
    lines = [f"- {one_line(concern)}" for concern in (evidence.concerns if is_review else evidence.mendable)]
    if evidence.untested_places and is_review:
        lines.append(f"- no new test notices a fault at {one_line(some(evidence.untested_places, 8))}")
    return [BriefPart("What the evidence left open", _quoted("\n".join(lines)), "`git automaton evidence`")]


def _findings(heading: str, findings: list[ReviewFinding], task: Task) -> BriefPart:
    lines = [f"- F{each.number}, {each.severity}, from {each.phase}: {one_line(each.text)}" for each in findings]
    return BriefPart(heading, _quoted("\n".join(lines)), f"the reports in {task.folder}/")


def _project_notes(project: Path | None) -> list[BriefPart]:
    notes = [
        _from_file("Rules of this project", project, "rules.md"),
        _from_file("About this project", project, "agent.md"),
    ]
    return [note._replace(text=without_comments(note.text)) for note in notes]


def _from_file(heading: str, project: Path | None, *names: str) -> BriefPart:
    """From the first of these files that there is."""
    path = next(filter(None, (locate_template(name, project) for name in names)), None)
    if path is None:
        return BriefPart(heading, "", "")
    shown = path.relative_to(project) if project and path.is_relative_to(project) else path
    return BriefPart(heading, visible(read_text(path) or ""), str(shown))


def _remark(remark: Remark) -> str:
    return f"{one_line(remark['by'])} ({remark['kind']}):\n{_quoted(remark['text'])}"


def _quoted(text: str) -> str:
    """So that nobody's text can pass for a heading or an instruction of ours."""
    return "\n".join(f"> {line}" for line in visible(text[:_LIMIT_IN_A_LOOP].strip()).splitlines())


def _assemble(head: list[str], parts: list[BriefPart], tail: list[str], limit: int = LIMIT) -> str:
    """The instructions come whole if they take at most half. The other parts share what is left, shortest first."""
    parts = [part._replace(text=part.text.strip()) for part in parts if part.text.strip()]
    room = limit - len("\n\n".join([*head, *tail]).encode())
    in_turn = sorted(parts, key=lambda part: (not _is_instructions(part), len(part.text)))
    sections = {}
    for done, part in enumerate(in_turn):
        left = len(parts) - done
        share = room // (min(left, 2) if _is_instructions(part) else left)
        sections[part.heading] = _cut(f"## {part.heading}\n\n{part.text}", share - 2, part.source)
        room -= len(sections[part.heading].encode()) + 2
    return "\n\n".join([*head, *(sections[part.heading] for part in parts), *tail])


def _is_instructions(part: BriefPart) -> bool:
    return part.heading.startswith((NOW, ONCE_APPROVED))


def _cut(text: str, size: int, source: str) -> str:
    if len(text.encode()) <= size:
        return text
    mark = f"…\n(Cut short. Read the rest in {source} before you go on.)" if source else "…\n(Cut short.)"
    return text.encode()[: max(0, size - len(mark.encode()))].decode(errors="ignore") + mark
