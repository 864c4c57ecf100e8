"""A ledger of each released format, with every kind of event, must open in every later release.

Never change the `.bundle` and the `.json` of a format.
"""

import json
from pathlib import Path

import pytest

from gitflow_agent.rules.fold import RULES
from gitflow_agent.rules.policy import FORMAT


def observe(repo):
    """What users and their scripts can see. Reasons for voiding are left out, since their wording may improve."""
    report = repo.json("verify")
    return {
        "verify": {name: report[name] for name in ("root", "events", "void", "lying_views")},
        "events": [{**event, "void": bool(event["void"]), "summary": None} for event in repo.json("log", "--all")],
        "tasks": [repo.json("show", task["id"]) for task in repo.json("list", "--all")],
        "policy": repo.json("policy", "show"),
        "loops": [{"name": loop["name"], "state": loop["state"]} for loop in repo.json("loop", "list")],
    }


def within(expected, found):
    """`found`, less the fields that later versions have added."""
    if isinstance(expected, dict) and isinstance(found, dict):
        return {name: within(expected[name], found[name]) for name in expected if name in found}
    if isinstance(expected, list) and isinstance(found, list) and len(expected) == len(found):
        return [within(*pair) for pair in zip(expected, found, strict=True)]
    return found


@pytest.mark.parametrize("number", range(1, FORMAT + 1))
def test_each_format_replays_to_its_fixed_state(sandbox, number):
    bundle = Path(__file__).with_name(f"format-{number}.bundle")
    repo = sandbox.repo()
    repo.git("fetch", bundle, "refs/automaton/ledger:refs/automaton/ledger")
    refs, expected = repo.git("for-each-ref"), json.loads(bundle.with_suffix(".json").read_text(encoding="utf-8"))
    assert within(expected, observe(repo)) == expected
    kinds = {event["kind"] for event in expected["events"] if not event["void"]}
    assert kinds >= {kind for kind, rule in RULES.items() if rule.since <= number}
    assert repo.git("for-each-ref") == refs
    repo.new("It can still be written to")
    assert repo.json("verify")["lying_views"] == []
