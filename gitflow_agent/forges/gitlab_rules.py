"""Whether GitLab's `rules`, `only` and `except` let something run in a merge request's pipeline."""

from __future__ import annotations

import re
from typing import Any

_TOKEN = re.compile(r"""\s*(\$\{?\w+\}?|"[^"]*"|'[^']*'|/(?:\\.|[^/\\])*/[a-zA-Z]*|null|&&|\|\||[=!][=~]|[()!])""")
_KNOWN = {
    "CI_PIPELINE_SOURCE": "merge_request_event",
    "CI_COMMIT_BRANCH": None,
    "CI_COMMIT_TAG": None,
    "CI_PIPELINE_TRIGGERED": None,
}
_ALWAYS_SET = re.compile(r"CI_(OPEN_MERGE_REQUESTS|COMMIT_REF_\w+|MERGE_REQUEST_(I?ID|\w+_BRANCH_NAME|EVENT_TYPE))")
_ABOUT_THE_REQUEST = re.compile(r"CI_MERGE_REQUEST_|CI_OPEN_MERGE_REQUESTS|merge_request")

Truth = bool | None
"""None where it depends on the merge request, or on a variable that only the host knows."""


def flat(value: Any) -> list[Any]:
    """GitLab takes one value for a list, and lists within it."""
    if isinstance(value, list):
        return [each for item in value for each in flat(item)]
    return [value] if value else []


def rules_admit(rules: Any) -> bool:
    """The first rule that matches decides. One that may match counts only if it was written for merge requests."""
    for rule in (each for each in flat(rules) if isinstance(each, dict)):
        test = rule["if"] if isinstance(rule.get("if"), str) else ""
        matches = truth_of(test) if test.strip() else True
        if rule.get("when") != "never":
            if matches or (matches is None and _ABOUT_THE_REQUEST.search(test)):
                return True
        elif matches and not rule.keys() & {"changes", "exists"}:
            return False
    return False


def job_runs(job: dict[str, Any], has_workflow_rules: bool) -> bool:
    if "rules" in job:
        return rules_admit(job["rules"])
    if "merge_requests" in _refs(job.get("except")):
        return False
    only = _refs(job.get("only"))
    return "merge_requests" in only if only else has_workflow_rules


def truth_of(test: str) -> Truth:
    """Of an `if`. One that cannot be read may be true."""
    if _TOKEN.sub("", test).strip():
        return None
    tokens = _TOKEN.findall(test)[::-1]
    try:
        truth = _either(tokens)
    except (IndexError, RecursionError):
        return None
    return None if tokens else truth


def _refs(section: Any) -> list[Any]:
    return flat(section.get("refs") if isinstance(section, dict) else section)


def _takes(tokens: list[str], *wanted: str) -> str:
    return tokens.pop() if tokens and tokens[-1] in wanted else ""


def _either(tokens: list[str]) -> Truth:
    parts = [_both(tokens)]
    while _takes(tokens, "||"):
        parts.append(_both(tokens))
    if True in parts:
        return True
    return None if None in parts else False


def _both(tokens: list[str]) -> Truth:
    parts = [_single(tokens)]
    while _takes(tokens, "&&"):
        parts.append(_single(tokens))
    if False in parts:
        return False
    return None if None in parts else True


def _single(tokens: list[str]) -> Truth:
    if _takes(tokens, "!"):
        return _opposite(_single(tokens))
    if _takes(tokens, "("):
        inner = _either(tokens)
        return inner if _takes(tokens, ")") else None
    left = tokens.pop()
    operator = _takes(tokens, "==", "!=", "=~", "!~")
    if not operator:
        return _opposite(_equal(left, "null"))
    truth = _equal(left, tokens.pop()) if operator[1] == "=" else _matches(left, tokens.pop())
    return _opposite(truth) if operator[0] == "!" else truth


def _opposite(truth: Truth) -> Truth:
    return None if truth is None else not truth


def _name(token: str) -> str:
    return token.strip("${}") if token.startswith("$") else ""


def _is_known(token: str) -> bool:
    return not _name(token) or _name(token) in _KNOWN


def _value(token: str) -> str | None:
    if _name(token):
        return _KNOWN[_name(token)]
    return None if token == "null" else token[1:-1]


def _equal(left: str, right: str) -> Truth:
    if _is_known(left) and _is_known(right):
        return _value(left) == _value(right)
    for one, other in ((left, right), (right, left)):
        is_set = _ALWAYS_SET.fullmatch(_name(one)) or _name(one) == "CI_DEFAULT_BRANCH"
        if is_set and _is_known(other) and not _value(other):
            return False
    return None


def _matches(left: str, pattern: str) -> Truth:
    if not _is_known(left) or not pattern.startswith("/"):
        return None
    source, _, flags = pattern[1:].rpartition("/")
    try:
        return bool(re.search(source, _value(left) or "", re.IGNORECASE if "i" in flags else 0))
    except re.error:
        return None
