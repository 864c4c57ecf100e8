"""The roles' prompts. Whatever people, agents or checks wrote goes into them fenced, so that it stays text."""

from __future__ import annotations

import re
from collections.abc import Mapping
from pathlib import Path

from gitflow_agent.git.diff_text import diff_since
from gitflow_agent.git.repository import Repository
from gitflow_agent.ledger.store import Ledger
from gitflow_agent.rules.comments import without_comments
from gitflow_agent.rules.documents import decode, marked_lines
from gitflow_agent.rules.errors import Refusal, did_you_mean
from gitflow_agent.rules.evidence import Evidence
from gitflow_agent.rules.folder_checks import checks_of_folders, folders_in_reach
from gitflow_agent.rules.proposed_commands import checks_in, commands_of
from gitflow_agent.rules.state import State, Task
from gitflow_agent.rules.text import one_line, visible
from gitflow_agent.system.templates import fill, find_template, select, without_empty_lines
from gitflow_agent.tasks.blanks import spec_of
from gitflow_agent.tasks.brief import task_brief
from gitflow_agent.tasks.readers import ATTENDED, Reader, reader_in_a_loop

PLACEHOLDERS = (
    *("task", "title", "phase", "task_brief", "acceptance_criteria", "artifact_content", "next_hint"),
    *("plan", "change", "evidence", "memory", "reply", "remarks", "direction", "journal", "checks"),
)
_DIFF_LIMIT = 24_000
_SURVIVORS_SHOWN = 20
_REPLIES = {
    "command": "write this to the JSON object in the file that $AUTOMATON_RESULT names:",
    "builtin": "call finish, and end its `summary` with this JSON object:",
}


def load_prompt(name: str, project: Path | None) -> str:
    path = f"prompts/roles/{name}.md"
    template = find_template(path, project) if re.fullmatch(r"[\w-]+", name) else None
    if not template or not template.strip():
        raise Refusal("bad_prompt", f"the prompt `{name}` is missing or empty", f"write .automaton/{path}")
    # Other words in braces are left alone, as in a code sample. Only a near miss is taken for a slip.
    for word in set(re.findall(r"\{(\w+_\w+)\}", template)) - set(PLACEHOLDERS):
        if (hint := did_you_mean(word, list(PLACEHOLDERS))).startswith("did you"):
            raise Refusal("bad_prompt", f"{path} has an unknown placeholder `{{{word}}}`", hint)
    return template


def render(template: str, values: Mapping[str, str], agent: str) -> str:
    template = select(template, reader_in_a_loop(agent)._asdict())
    filled = dict.fromkeys(PLACEHOLDERS, "") | {**values, "reply": _how_to_reply(agent)}
    return fill(without_empty_lines(template, filled), filled).rstrip() + "\n"


def _how_to_reply(agent: str) -> str:
    return _REPLIES.get(agent, "end your last message with this JSON object:")


def wants_scope(task: Task) -> bool:
    """A goal's paths are its mandate's and its plan's to settle."""
    return task.position == 0 and bool(task.artifact) and not (task.scope or task.mandate or task.parent)


def scope_request(agent: str) -> str:
    globs = '["src/cart/", "tests/", "README.md"]'
    how = "give them in `scope` as you finish" if agent == "builtin" else f'{_how_to_reply(agent)} {{"scope": {globs}}}'
    return f"The task has no scope yet. Name the paths that may change, tests and docs too, as globs. To do so, {how}"


def section(heading: str, text: str) -> str:
    """Empty where there is no text. The fence is longer than any run of backticks inside it."""
    if not text.strip():
        return ""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"## {heading}\n\n{fence}\n{visible(text).strip()}\n{fence}"


def task_values(ledger: Ledger, task: Task, has_documents: bool = True, reader: Reader = ATTENDED) -> dict[str, str]:
    """The documents are the ledger's: an agent can write to their working copies.

    In a prompt that `has_documents`, the brief need not repeat the request.
    """
    state = ledger.state
    objects = ledger.repository.objects
    phases = state.phases(task)
    names = [phase.artifact for phase in phases[: task.position]]
    if task.position == state.work_position(task) and any(each["kind"] == "verdict" for each in task.feedback[-1:]):
        names += [phase.artifact for phase in phases if phase.verdict]
    documents = {
        name: without_comments(decode(objects.content(task.artifacts[name]), name))
        for name in names
        if name in task.artifacts
    }
    if phases[0].artifact not in documents and (request := spec_of(ledger, task) if task.reproduction else task.text):
        documents = {"The request": request, **documents}
    remarks = [f"{each['by']} ({each['kind']}): {each['text']}" for each in task.feedback]
    spec = next(iter(documents.values()), task.title)
    return {
        "task": task.id,
        "title": one_line(task.title),
        "phase": task.phase,
        "task_brief": task_brief(
            ledger, task, next_step=False, with_request=not has_documents, with_comments=False, reader=reader
        ),
        "checks": checks_section(state, task),
        "remarks": section("Questions, answers and rejections", "\n\n".join(remarks)),
        "acceptance_criteria": section("Acceptance criteria", acceptance_criteria(spec)),
        "artifact_content": "\n\n".join(section(name, text) for name, text in documents.items()),
    }


def checks_section(state: State, task: Task) -> str:
    phase = state.phase(task)
    commands = "\n".join(checks_in(state, task, phase) or commands_of(state, task).checks)
    if of_folders := checks_of_folders(state.policy.folder_checks, folders_in_reach(state, task)):
        commands = "\n".join([commands, "", "These too, if their folder is touched:", *of_folders]).strip()
    if phase.reproduces:
        return section("The checks, under which the new test has to fail", commands)
    return section("The checks, which the loop runs" if phase.checks else "The project's checks", commands)


def acceptance_criteria(spec: str) -> str:
    """What stands under a heading of that name, or else the whole spec."""
    kept = []
    level = 0
    for _, line, prose in marked_lines(spec):
        heading = re.match(r"(#+)\s+(.*)", line) if prose else None
        if level and heading and len(heading[1]) <= level:
            break
        if level:
            kept.append(line)
        elif heading and "acceptance" in heading[2].casefold():
            level = len(heading[1])
    return "\n".join(kept).strip() or spec


def evidence_section(evidence: Evidence) -> str:
    lines = [f"- Not shown: {concern}" for concern in evidence.concerns]
    survivors = evidence.survivors[:_SURVIVORS_SHOWN]
    lines += [f"- No new test notices {each.what} at {each.path}:{each.line}" for each in survivors]
    lines += [f"- Note: {note}" for note in evidence.notes]
    return section("What running the tests has left open", "\n".join(lines))


def change_section(repository: Repository, base: str) -> str:
    diff = diff_since(repository, base)
    rest = f"\n\nIt is cut short. The rest is in the files that it lists, and in `git diff {base[:12]} HEAD`."
    return section("The change", diff[:_DIFF_LIMIT]) + (rest if len(diff) > _DIFF_LIMIT else "")
