"""One request to the model: limits first, then a bounded number of tries, and a charge for whatever came of it."""

from __future__ import annotations

import asyncio
import json
import re
import time
from collections.abc import Mapping
from email.utils import parsedate_to_datetime

import openai

from gitflow_agent.agents.builtin.chat import Completion, Json, Malformed, ReportedUsage, read_completion
from gitflow_agent.agents.builtin.errors import Ended, Mistake
from gitflow_agent.agents.builtin.journal import Journal
from gitflow_agent.agents.builtin.meter import Meter
from gitflow_agent.agents.models.endpoints import Endpoint
from gitflow_agent.agents.models.estimates import count_tokens
from gitflow_agent.rules.text import shorten

RETRIES = 3
_FIRST_PAUSE = 0.5
_LONGEST_WAIT = 60
_OVERFLOW = re.compile(
    r"context[ _](?:size|length|window)|too many (?:input )?tokens|is too long|maximum number of tokens"
)
_NO_TOOLS = re.compile(r"tool.{0,80}(?:support|require|--)|support.{0,40}(?:tool|function)")


class Overflow(Exception):
    """The server says that the prompt does not fit."""


class NoToolCalls(Exception):
    """The server refuses requests that offer tools."""


class Client:
    def __init__(self, endpoint: Endpoint, meter: Meter, journal: Journal) -> None:
        self._endpoint = endpoint
        self._meter = meter
        self._journal = journal
        self._limit_field = "max_completion_tokens" if endpoint.is_default else "max_tokens"
        # Asynchronous only so that a request can be cancelled, which also stops a local server's work on it.
        self._runner = asyncio.Runner()
        # Redirects are off, so that code goes only to the address that the user named.
        transport = openai.DefaultAsyncHttpxClient(trust_env=not endpoint.is_loopback, follow_redirects=False)
        self._api = openai.AsyncOpenAI(
            base_url=endpoint.url,
            api_key=endpoint.key or "none",
            max_retries=0,
            timeout=openai.Timeout(None, connect=10),
            http_client=transport,
        )

    def close(self) -> None:
        with self._runner:
            self._runner.run(self._api.close())

    def complete(self, model: str, request: Json, prompt: int, reply: int) -> Completion:
        """`prompt` is the request's estimated size, and `reply` the most that the model may write."""
        request = json.loads(self._journal.without_key(json.dumps(request)))
        attempt = 0
        while True:
            body = {"model": model, **request, self._limit_field: self._meter.allow(model, prompt, reply)}
            try:
                return self._read(model, self._runner.run(self._send(body, prompt)), prompt)
            except openai.APIStatusError as error:
                pause = self._pause_after(error, body, prompt, attempt)
            except openai.APIConnectionError as error:
                if attempt == RETRIES:
                    cause = str(error.__cause__ or "") or error.message
                    raise Ended(
                        "failed", f"{self._endpoint.shown} cannot be reached ({cause}): is it running?"
                    ) from None
                pause = _FIRST_PAUSE * 2**attempt
            self._journal.send(
                "notice", "orchestrator", "loop", f"the request did not go through; again in {pause:g} s"
            )
            self._meter.wait(pause)
            attempt += 1

    async def _send(self, body: Json, prompt: int) -> bytes:
        sending = asyncio.ensure_future(self._api.chat.completions.with_raw_response.create(**body))
        try:
            while not (await asyncio.wait([sending], timeout=0.05))[0]:
                self._meter.check_time()
        except Ended:
            sending.cancel()
            await asyncio.wait([sending])
            self._meter.is_whole = False
            self._meter.charge(body["model"], ReportedUsage(), prompt, 0)
            raise
        return bytes(sending.result().http_response.content)

    def _read(self, model: str, content: bytes, prompt: int) -> Completion:
        reply = read_completion(content)
        self._meter.charge(model, reply.usage, prompt, count_tokens(reply.as_sent))
        tokens = self._meter.tokens
        self._journal.send(
            "usage", "orchestrator", "loop", f"{tokens:,} tokens", tokens=tokens, cost_usd=self._meter.cost_usd
        )
        if isinstance(reply, Malformed):
            start = shorten(self._journal.without_key(content.decode(errors="replace")), 120)
            raise Mistake(f"the reply was not a chat completion: {start!a}")
        return reply

    def _pause_after(self, error: openai.APIStatusError, body: Json, prompt: int, attempt: int) -> float:
        """Raises where the same request would fail again."""
        status = error.status_code
        everything = error.response.text.lower()
        said = error.body.get("message") if isinstance(error.body, dict) else None
        said = shorten(self._journal.without_key(str(said or error.message)), 300)
        cause = f"{self._endpoint.shown} answered {status}: {said}"
        if status in (401, 402, 403) or "insufficient_quota" in everything:
            if self._endpoint.key:
                remedy = f"check the key in {self._endpoint.key_variable}"
            else:
                remedy = "no key was sent: name its variable in `models.key_variable`"
            raise Ended("unauthorised", f"{cause} ({remedy})")
        if status == 429:
            asked = _retry_after(error.response.headers)
            pause = 2.0 * 2**attempt if asked is None else asked
            if attempt == RETRIES or pause > min(_LONGEST_WAIT, self._meter.seconds_left):
                raise Ended("rate_limited", cause, retry_at=None if asked is None else time.time() + asked)
            return pause
        if status == 413 or _OVERFLOW.search(everything):
            self._meter.charge(body["model"], ReportedUsage(), prompt, 0)
            raise Overflow(cause)
        if "tools" in body and _NO_TOOLS.search(everything):
            raise NoToolCalls(cause)
        if attempt < RETRIES and "max_tokens" in body and "max_completion_tokens" in everything:
            self._limit_field = "max_completion_tokens"
            return 0
        if attempt < RETRIES and (status >= 500 or status in (408, 409)):
            return float(_FIRST_PAUSE * 2**attempt)
        raise Ended("failed", cause + (f" (check the address, and the name {body['model']})" if status == 404 else ""))


def _retry_after(headers: Mapping[str, str]) -> float | None:
    """Seconds, from a number or a date."""
    value = headers.get("retry-after", "").strip()
    if re.fullmatch(r"\d{1,9}(\.\d+)?", value):
        return float(value)
    try:
        return max(0.0, parsedate_to_datetime(value).timestamp() - time.time())
    except (ValueError, OverflowError):
        return None
