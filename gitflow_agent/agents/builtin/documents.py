"""Work that is not code: writing a phase's artifact, and giving advice."""

from __future__ import annotations

from gitflow_agent.agents.builtin.context import shown
from gitflow_agent.agents.builtin.conversation import Conversation, Finish
from gitflow_agent.agents.builtin.errors import Mistake
from gitflow_agent.agents.builtin.job import Job
from gitflow_agent.agents.builtin.journal import Party
from gitflow_agent.agents.builtin.tools import Tools, read_only
from gitflow_agent.agents.protocol import Result
from gitflow_agent.agents.replies import read_reply
from gitflow_agent.rules.errors import Refusal
from gitflow_agent.rules.state import Task
from gitflow_agent.rules.text import some
from gitflow_agent.rules.workflows import Phase
from gitflow_agent.tasks.artifacts import read_artifact
from gitflow_agent.tasks.documents import as_understood


def write_artifact(job: Job, task: Task, phase: Phase) -> Result:
    """A fault in the document is put right in the same conversation, which is cheaper than another tick."""

    def require_sound(finish: Finish) -> None:
        try:
            as_understood(read_artifact(job.ledger, task), phase)
        except Refusal as refusal:
            raise Mistake(f"{refusal.message}; {refusal.hint.partition(', then run')[0]}") from None

    artifact, changed = task.artifact or "", [change.path for change in job.changes()]
    change = f"The change is `git diff {job.base[:12]}`, in {some(changed, 20)}. " if changed else ""
    assignment = job.prompt("writer", prompt=job.call.prompt, spec=job.unsaid_spec, change=change, artifact=artifact)
    context = job.context(assignment, changed)
    form = [f'<file path="{artifact}">\n{text}</file>'] if (text := job.workspace.read(artifact)) else []
    tools = Tools(job, lambda path: None, context.whole)
    party: Party = "arbiter" if phase.verdict else "tester" if changed else "coder"
    conversation = Conversation(job, party, assignment, [*map(shown, form), *context.parts], tools)
    return Result("finished", text=conversation.run(require_sound)["summary"])


def advise(job: Job) -> Result:
    assignment = job.prompt("orchestrator", prompt=job.call.prompt)
    context = job.context(assignment, [], has_code=False)
    finish = Conversation(job, "orchestrator", assignment, context.parts, Tools(job, read_only)).run(takes_prose=True)
    text = finish["summary"]
    return Result("finished", text=text, next_hint=read_reply(None, text).next_hint or text)
