"""One role's talk with the model, from its assignment until it finishes."""

from __future__ import annotations

import json
from collections.abc import Callable
from typing import Any

from gitflow_agent.agents.builtin.actions import Action, checked, parse_text, tool_list, tool_schemas, without_thoughts
from gitflow_agent.agents.builtin.client import RETRIES, Answer, NoToolCalls, Overflow
from gitflow_agent.agents.builtin.errors import Ended, Mistake
from gitflow_agent.agents.builtin.history import History, Turn, summary
from gitflow_agent.agents.builtin.job import Job
from gitflow_agent.agents.builtin.journal import Party
from gitflow_agent.agents.builtin.tools import Tools
from gitflow_agent.agents.models.estimates import count_tokens
from gitflow_agent.agents.replies import read_reply

Finish = dict[str, str]
"""The arguments of `finish`."""
Accept = Callable[[Finish], None]
"""Raises `Mistake` for a finish that will not do."""
_REPEAT_LIMIT = 4
_SHRUNK_SHARE = 0.6
_MESSAGE_TOKENS = 8


class Conversation:
    def __init__(self, job: Job, party: Party, assignment: str, files: list[str], tools: Tools) -> None:
        self._job, self._party, self._tools = job, party, tools
        self._history = History(assignment, files)
        self._superior: Party = "loop" if party == "orchestrator" else "orchestrator"
        self._said = ""
        job.journal.send("assign", self._superior, party, f"{job.call.phase} {job.call.task}", assignment=assignment)

    def resume(self, note: str) -> Finish:
        self._history.tell(note)
        return self.run()

    def run(self, accept: Accept | None = None, takes_prose: bool = False) -> Finish:
        """With `takes_prose`, plain text is a finish even from a model that has not yet shown it can use tools."""
        malformed = refused = 0
        for _ in range(self._job.settings.models.turns):
            try:
                finish = self._take_turn(takes_prose)
            except Mistake as mistake:
                malformed += 1
                self._retry(malformed, f"the model's reply was malformed: {mistake}")
                continue
            malformed = 0
            if finish is not None:
                if question := read_reply(None, finish["summary"]).question:
                    raise Ended("finished", "", question=question)
                try:
                    if accept:
                        accept(finish)
                except Mistake as mistake:
                    refused += 1
                    self._retry(refused, str(mistake))
                    self._history.tell(f"Not finished: {mistake}")
                    continue
                self._job.journal.send("report", self._party, self._superior, finish["summary"], finish=finish)
                return finish
        raise Ended("failed", f"the {self._party} did not finish in {self._job.settings.models.turns} requests")

    def _retry(self, count: int, cause: str) -> None:
        if count > RETRIES:
            raise Ended("failed", f"{cause} ({count} tries)")
        self._job.journal.send("notice", self._superior, self._party, cause, reply=self._said)

    def _take_turn(self, takes_prose: bool) -> Finish | None:
        self._said = ""
        model, answer = self._job.model, self._ask()
        self._said = json.dumps(answer.message)
        turn = _turn_of(answer.message, len(self._history.turns))
        self._history.turns.append(turn)
        text = (turn.message["content"] or "").strip()
        if answer.is_cut_off and (not turn.actions or turn.actions[-1].fault):
            turn.message, turn.actions = {"role": "assistant", "content": text[:200]}, []
            turn.note = "Your reply was cut off at its length limit, and nothing was done. Write less at a time."
            raise Mistake("it was cut off at its length limit; see `models.reply_tokens`")
        if turn.actions:
            model.has_acted = True
            return self._carry_out(turn)
        if text and (model.has_acted or takes_prose or read_reply(None, text).question):
            return {"summary": text}
        if not model.has_acted and self._job.settings.models.protocol == "auto":
            model.uses_tags = True
        turn.note = "Nothing was done, as you used no tool. Use one, exactly as shown at the start."
        raise Mistake("it used no tool")

    def _carry_out(self, turn: Turn) -> Finish | None:
        """A finish counts only if all before it went well: the model had not yet seen their results."""
        finish, has_failed = None, False
        for action in turn.actions:
            try:
                if finish is not None or (has_failed and action.tool == "finish"):
                    result = "Not done, because of what came before it."
                elif action.tool == "finish" and not action.fault:
                    finish, result = action.arguments, "Noted."
                else:
                    result = self._tools.use(action)
            except Mistake as mistake:
                has_failed, result = True, f"Error: {mistake}"
            turn.results.append(result)
            if action.tool != "finish":
                self._report(action, result)
        if all(action.fault for action in turn.actions):
            raise Mistake(turn.actions[0].fault)
        latest = [(each.actions, each.results) for each in self._history.turns[-_REPEAT_LIMIT:]]
        if finish is None and latest == latest[:1] * _REPEAT_LIMIT:
            raise Ended(
                "failed",
                f"the {self._party} repeated `{summary(turn.actions[0])}` {_REPEAT_LIMIT} times: {result[:200]}",
            )
        return finish

    def _report(self, action: Action, result: str) -> None:
        details = {"name": action.tool, "arguments": action.arguments, "result": result}
        self._job.journal.send("tool", self._party, self._superior, summary(action), **details)

    def _ask(self) -> Answer:
        model, overflows = self._job.model, 0
        while True:
            request, size = self._fitted_request()
            try:
                answer = self._job.client.complete(model.name, request, model.real_tokens(size), model.reply_tokens)
            except Overflow as overflow:
                overflows += 1
                self._retry(overflows, f"the context overflowed: {overflow}")
                model.overflowed(size, str(overflow))
            except NoToolCalls as refusal:
                if self._job.settings.models.protocol == "tools":
                    raise Ended("failed", f'{refusal} (set `models.protocol = "auto"`)') from None
                self._job.journal.send("notice", self._superior, self._party, "no tool calls here: using plain text")
                model.uses_tags = True
            else:
                model.calibrate(size, answer.prompt_tokens)
                return answer

    def _fitted_request(self) -> tuple[dict[str, Any], int]:
        """Shrinking spoils the cached prefix, so it is done seldom and by a lot."""
        model = self._job.model
        request, size = self._request()
        target = model.room * _SHRUNK_SHARE if size > model.room else size
        while size > target and (self._history.shrink() if size > model.room else self._history.shrink_older()):
            request, size = self._request()
        if size > model.room:
            cause = model.overflow or f"its window is {model.sizing.window.value:,} tokens"
            problem = f"the task overflows the context of {model.name} ({cause})"
            needs = f"it needs about {model.real_tokens(size):,} and a reply"
            raise Ended("failed", f"{problem}: {needs}; split it, or give the model a larger window")
        return request, size

    def _request(self) -> tuple[dict[str, Any], int]:
        as_tags = self._job.model.uses_tags
        system = self._job.prompt("system") + ("\n\n" + self._job.prompt("tags", tools=tool_list()) if as_tags else "")
        messages = [{"role": "system", "content": system}, *self._history.messages(as_tags)]
        request = {"messages": messages} if as_tags else {"tools": tool_schemas(), "messages": messages}
        return request, count_tokens(json.dumps(request, ensure_ascii=False)) + _MESSAGE_TOKENS * len(messages)


def _turn_of(said: dict[str, Any], number: int) -> Turn:
    """Keeps only what is safe to send back: servers refuse a history with broken arguments or no ids."""
    said = json.loads(json.dumps(said, ensure_ascii=False).encode(errors="replace"))
    content, listed = said.get("content"), said.get("tool_calls")
    if isinstance(content, list):
        content = "".join(str(part.get("text") or "") for part in content if isinstance(part, dict))
    text = without_thoughts(content) if isinstance(content, str) else ""
    calls = (
        [call for call in listed if isinstance(call, dict) and isinstance(call.get("function"), dict)]
        if isinstance(listed, list)
        else []
    )
    if not calls:
        return Turn({"role": "assistant", "content": text}, parse_text(text))
    actions = [checked(call["function"].get("name"), call["function"].get("arguments")) for call in calls]
    for index, (call, action) in enumerate(zip(calls, actions, strict=True)):
        function = {"name": action.tool, "arguments": json.dumps(action.arguments, ensure_ascii=False)}
        call.update(id=str(call.get("id") or f"call_{number}_{index}"), type="function", function=function)
        call.pop("index", None)
    reasoning = {key: said[key] for key in ("reasoning_content", "reasoning_details") if said.get(key)}
    return Turn({"role": "assistant", "content": text or None, "tool_calls": calls, **reasoning}, actions)
