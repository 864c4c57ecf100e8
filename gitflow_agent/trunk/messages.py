"""The message of a landing. What users wrote in it can never pass for one of our trailers."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from gitflow_agent.git.commit_copies import OwnCommit, recent_subjects
from gitflow_agent.git.message_hook import ask_message_hook, has_message_hook
from gitflow_agent.git.repository import Repository
from gitflow_agent.rules.errors import Refusal
from gitflow_agent.rules.ids import CommitId
from gitflow_agent.rules.state import Task
from gitflow_agent.rules.text import one_line
from gitflow_agent.system.templates import fill
from gitflow_agent.trunk.message_style import are_conventional, conventional_subject, is_conventional

_LIKE_OURS = re.compile(r"^(?=[ \t*]*Automaton-\w+[ \t]*:)", re.MULTILINE | re.IGNORECASE)
_OURS = re.compile(r"^Automaton-\w+:.*\n?", re.MULTILINE | re.IGNORECASE)
_CREDIT = re.compile(r"^((?:Co-authored-by|Signed-off-by): .*)\n?", re.MULTILINE | re.IGNORECASE)
_TRAILERS = re.compile(r"([\w-]+: .*\n([ \t].*\n)*|\(cherry picked from commit \w+\)\n)+")


class Wording(NamedTuple):
    given: str = ""
    """With `-m`."""
    template: str = ""
    asks_hook: bool = False
    """A hook may run the project's code, so only a landing that somebody asks for runs it."""


def landing_message(
    repository: Repository, task: Task, wording: Wording, onto: CommitId, commits: list[OwnCommit], is_squash: bool
) -> str:
    """Without our trailers. `commits` are the task's own."""
    credit = _credit(commits) if is_squash else []
    drafts = (
        with_trailers(_as_text(draft), credit) for draft in _drafts(repository, task, wording, onto, commits, is_squash)
    )
    if not wording.asks_hook or not has_message_hook(repository):
        return next(drafts)
    refusals = []
    for draft in dict.fromkeys(drafts):
        answer = ask_message_hook(repository, draft)
        if answer.message is not None:
            return _as_text(_OURS.sub("", answer.message).strip() or draft)
        subject = draft.partition("\n")[0]
        refusals.append(f"“{subject}”\n{answer.output}".strip())
    again = f'git automaton land {task.id}{" --squash" if is_squash else ""} -m "MESSAGE"'
    hint = f"run `{again}` with a message that it takes; the setting `land.message` is a template for all landings"
    raise Refusal("bad_message", f"the project's commit-msg hook refuses {refusals[0]}", hint)


def with_trailers(message: str, trailers: list[str]) -> str:
    """Those that it lacks join its last paragraph, if that holds nothing but trailers."""
    text = message.strip("\n").rstrip() + "\n"
    _, gap, last = text.rpartition("\n\n")
    has_trailers = bool(gap and _TRAILERS.fullmatch(last))
    present = last.split("\n") if has_trailers else []
    added = "".join(f"{trailer}\n" for trailer in trailers if trailer not in present)
    return text + added if has_trailers or not added else f"{text}\n{added}"


def _drafts(
    repository: Repository, task: Task, wording: Wording, onto: CommitId, commits: list[OwnCommit], is_squash: bool
) -> Iterator[str]:
    """The best first. The others are for a hook that refuses it."""
    if wording.given:
        yield wording.given
        return
    title = one_line(task.approved_title)
    messages = list(dict.fromkeys(text for commit in commits if (text := _own_words(commit))))
    recent = recent_subjects(repository, onto)
    conventional = conventional_subject(title, task.workflow, messages, recent)
    body = "".join(f"\n\n* {text}" for text in messages if text != title) if is_squash else ""
    if wording.template:
        values = {"title": title, "task": task.id, "type": re.split(r"\W", conventional)[0]}
        subject, _, rest = fill(wording.template, values).strip().partition("\n")
        yield f"{subject}{body}\n\n{rest.strip()}"
        return
    is_its_style = are_conventional(recent)
    if is_squash and len(messages) == 1 and (is_conventional(messages[0]) or not is_its_style):
        yield messages[0]
    if not is_its_style:
        yield title + body
    yield conventional + body
    if not is_squash:
        # Linters pass over what looks like git's own message.
        yield f"Merge branch '{task.branch or task.id}'\n\n{title}"


def _own_words(commit: OwnCommit) -> str:
    return _CREDIT.sub("", _OURS.sub("", commit.message)).strip()


def _credit(commits: list[OwnCommit]) -> list[str]:
    """For a squash, whose author is that of its first commit."""
    authors = {commit.author.email.lower(): commit.author for commit in commits}
    lines = [f"Co-authored-by: {author}" for author in list(authors.values())[1:]]
    lines += [line.strip() for commit in commits for line in _CREDIT.findall(commit.message)]
    return list({line.lower(): line for line in lines}.values())


def _as_text(message: str) -> str:
    return _LIKE_OURS.sub("> ", message)
