"""The arbiter. Checks, scope and size are measured; only the acceptance criteria are left to a model."""

from __future__ import annotations

import re

from gitflow_agent.agents.builtin.checking import Checks
from gitflow_agent.agents.builtin.context import shown
from gitflow_agent.agents.builtin.conversation import Conversation, Finish
from gitflow_agent.agents.builtin.errors import Mistake
from gitflow_agent.agents.builtin.job import Job
from gitflow_agent.agents.builtin.tools import Tools, read_only
from gitflow_agent.agents.models.estimates import clip, count_tokens
from gitflow_agent.agents.protocol import Result
from gitflow_agent.agents.replies import read_reply
from gitflow_agent.changes.concerns import check_new_size
from gitflow_agent.git.diffs import FilePatch, patch
from gitflow_agent.rules.errors import WorkFault
from gitflow_agent.rules.globs import within
from gitflow_agent.rules.text import some

PASS = 0.8
_SHORT_OF_PASS = 0.7
_LEAST_DIFF_TOKENS = 200


def arbitrate(job: Job) -> Result:
    """The score is the lowest of the four, so that no strength makes up for a fault."""
    patches = [patch(job.repository, change) for change in job.changes()]
    failure = Checks(job).failure("arbiter")
    marks = {
        "checks": (0.0 if failure else 1.0, failure or ""),
        "scope": _scope(job, patches),
        "size": _size(job, patches),
    }
    summary = ""
    if min(marks.values())[0] >= PASS:
        finish = _ask(job, patches)
        marks["criteria"], summary = _criteria(finish), finish["summary"]
    score = min(marks.values())[0]
    hint = "\n".join(reason for mark, reason in marks.values() if mark < PASS)
    scores = {name: mark for name, (mark, _) in marks.items()}
    text = f"{score:.2f}: " + ", ".join(f"{name} {mark:.2f}" for name, mark in scores.items())
    job.journal.send("verdict", "arbiter", "orchestrator", text, score=score, hint=hint, **scores)
    return Result("finished", text=summary or hint, score=score, next_hint=hint or None)


def _scope(job: Job, patches: list[FilePatch]) -> tuple[float, str]:
    permit = job.workspace.permit
    # A protected path within the scope is for a person to approve.
    outside = [
        each.change.path
        for each in patches
        if not within(permit.scopes or [], each.change.path) and permit.judge(each.change.path)
    ]
    return (0.0, f"undo the changes outside the scope: {some(outside)}") if outside else (1.0, "")


def _size(job: Job, patches: list[FilePatch]) -> tuple[float, str]:
    """The workflow's limits fail a change. One that is merely past the budget loses marks, down to a bare pass."""
    if not patches:
        return 0.0, "nothing has changed"
    try:
        if job.task:
            check_new_size(job.ledger, job.task, [each.change for each in patches])
    except WorkFault as fault:
        return 0.5, fault.message
    tokens = sum(count_tokens(each.text) for each in patches)
    return max(PASS, min(1.0, job.model.sizing.budget / max(tokens, 1))), ""


def _ask(job: Job, patches: list[FilePatch]) -> Finish:
    """The loop's prompt holds the diff. Where that is too much for the model, each file gets a share of what fits."""
    prompt, parts = job.call.prompt, []
    if count_tokens(prompt) > job.model.room // 2:
        changed = some([each.change.path for each in patches], 30)
        prompt = job.prompt("short_review", title=job.title, spec=job.spec, changed=changed)
        room = (job.model.room - count_tokens(prompt)) // 2
        shown_patches = patches[: max(1, room // _LEAST_DIFF_TOKENS)]
        parts = [_diff(job, each, room // len(shown_patches)) for each in shown_patches]
    assignment = job.prompt("arbiter", prompt=prompt)

    def require_score(finish: Finish) -> None:
        _criteria(finish)

    return Conversation(job, "arbiter", assignment, parts, Tools(job, read_only)).run(require_score, takes_prose=True)


def _diff(job: Job, each: FilePatch, tokens: int) -> str:
    try:
        job.workspace.resolve(each.change.path)
    except Mistake as mistake:
        return shown(str(mistake))
    return shown(f'<diff path="{each.change.path}">\n{"(binary)" if each.binary else clip(each.text, tokens)}</diff>')


def _criteria(finish: Finish) -> tuple[float, str]:
    """A model that lists unmet criteria does not pass the work, whatever number it gives."""
    reply = read_reply(None, finish["summary"])
    given = finish.get("score", str(reply.score)).strip()
    if not re.fullmatch(r"0?\.\d+|0|1(\.0*)?", given):
        raise Mistake("the arbiter gave no score; finish with `score`, a number from 0 to 1")
    unmet = finish.get("unmet", "").strip()
    unmet = "" if unmet.lower().strip(".[]-") in ("none", "nothing", "n/a", "") else unmet
    return min(float(given), _SHORT_OF_PASS if unmet else 1), unmet or reply.next_hint or finish["summary"]
