"""From a line or a commit to the request, the people who signed, the writers and the evidence."""

from __future__ import annotations

import shlex
from typing import NamedTuple

from gitflow_agent.git.blame import Blame, Blamed, Place
from gitflow_agent.git.commit_facts import CommitFacts, commit_facts, text_at
from gitflow_agent.git.files import is_tracked
from gitflow_agent.ledger.store import Ledger
from gitflow_agent.rules.authorship import Authorship, authorship
from gitflow_agent.rules.errors import EnvironmentFault
from gitflow_agent.rules.evidence import Evidence, recorded_evidence
from gitflow_agent.rules.ids import CommitId
from gitflow_agent.tasks.blanks import spec_of
from gitflow_agent.trunk.attributions import Attribution
from gitflow_agent.trunk.provenance import attributions_of
from gitflow_agent.trunk.questions import AskedLine


class LineHistory(NamedTuple):
    """What the ledger has on one attribution. None of it is escaped yet."""

    attribution: Attribution
    spec: str | None = None
    subtask_spec: str | None = None
    people: Authorship = Authorship([], [])
    evidence: Evidence | None = None


class Explanation(NamedTuple):
    commit: CommitFacts | None
    stories: list[LineHistory]
    """There is more than one only for a whole commit that squashes several things."""
    asked: AskedLine | None = None
    written_at: Place | None = None
    """Where the commit has the line."""
    skipped: CommitFacts | None = None
    """A later commit that rewrote the line, and that `blame.ignoreRevsFile` lists."""


def explain_commit(ledger: Ledger, commit: CommitId) -> Explanation:
    stories = [_story(ledger, attribution) for attribution in attributions_of(ledger, commit)]
    return Explanation(commit_facts(ledger.repository, commit), stories)


def explain_line(ledger: Ledger, asked: AskedLine, blame: Blame) -> Explanation:
    """`blame` is of that line, and has been started."""
    repository = ledger.repository
    blamed = blame.result()
    if blamed and (blamed.commit is None or text_at(repository, blamed.commit, blamed.place) == asked.text):
        return _explanation(ledger, asked, blamed)
    # Git has skipped a commit, or it could not read the list of those to skip.
    last = Blame(repository, asked.place, skipping=False).result()
    if last is None and is_tracked(repository, asked.place.path):
        hint = f"run `git blame -- {shlex.quote(str(repository.root / asked.place.path))}` to see why"
        raise EnvironmentFault("git_failed", f"git cannot blame {asked.place.path}", hint)
    latest = _explanation(ledger, asked, last or Blamed(None, asked.place))
    # Anybody can add to that list, so it must not put a person's name on what nobody approved.
    attribution = latest.stories[0].attribution
    if blamed is None or blamed == last or not (attribution.is_approved or attribution.kind == "before-init"):
        return latest
    return _explanation(ledger, asked, blamed)._replace(skipped=latest.commit)


def _explanation(ledger: Ledger, asked: AskedLine, blamed: Blamed) -> Explanation:
    if blamed.commit is None:
        return Explanation(None, [LineHistory(Attribution("uncommitted"))], asked)
    stories = [_story(ledger, attribution) for attribution in attributions_of(ledger, blamed.commit, blamed.place)]
    return Explanation(commit_facts(ledger.repository, blamed.commit), stories, asked, blamed.place)


def _story(ledger: Ledger, attribution: Attribution) -> LineHistory:
    task = attribution.task
    if task is None:
        return LineHistory(attribution)
    state = ledger.state
    return LineHistory(
        attribution,
        spec=spec_of(ledger, task) or task.approved_title,
        subtask_spec=spec_of(ledger, attribution.subtask) if attribution.subtask else None,
        people=authorship(state, attribution.subtask or task),
        evidence=recorded_evidence(state, task) if attribution.is_approved else None,
    )
