"""Fitting a task's title and text to what the ledger takes."""

from __future__ import annotations

import re

from gitflow_agent.importing.faults import broken
from gitflow_agent.importing.plans import ImportPlan, Item, short_title
from gitflow_agent.rules.fields import LINE_LIMIT, TEXT_LIMIT
from gitflow_agent.rules.text import shorten

# JSON can spell half of an emoji, and a program that cuts a string short leaves one.
_NOT_TEXT = re.compile("[\0\ud800-\udfff]")


def fit_words(plan: ImportPlan, item: Item) -> None:
    if not plan.is_strict:
        _mend(plan, item)
    item.title = " ".join(item.title.split())
    if not item.title:
        raise broken(item.place, "the task has no `title`", "give it one")
    for name, text, limit in (("title", item.title, LINE_LIMIT), ("text", item.text, TEXT_LIMIT)):
        if len(text) > limit:
            problem = f"its {name} is longer than the limit of {limit:,} characters"
            raise broken(item.place, problem, "shorten it", "too_large")


def _mend(plan: ImportPlan, item: Item) -> None:
    if _NOT_TEXT.search(item.title) or _NOT_TEXT.search(item.text):
        plan.fault("a character that is not text (it becomes U+FFFD)", item.place)
        item.title = _NOT_TEXT.sub("\ufffd", item.title)
        item.text = _NOT_TEXT.sub("\ufffd", item.text)
    if not item.title.strip():
        plan.fault("a task without a title (it is named after its text or its id)", item.place)
        item.title = short_title(item.text.strip().partition("\n")[0] or item.key.strip() or "Untitled")
    if len(item.title) > LINE_LIMIT:
        plan.shorten_title(item)
    if len(item.text) > TEXT_LIMIT:
        plan.fault(f"the end of a text over {TEXT_LIMIT:,} characters", item.place)
        item.text = shorten(item.text, TEXT_LIMIT)
