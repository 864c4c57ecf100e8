"""Seeded. The readers of what people and agents write answer any text, and layout never changes the answer."""

import random
import re
from contextlib import suppress

import pytest

from gitflow_agent.rules.code_owners.formats import read_sections
from gitflow_agent.rules.code_owners.sections import BadLine, ownership_of
from gitflow_agent.rules.documents import parse_verdict
from gitflow_agent.rules.errors import Refusal
from gitflow_agent.rules.findings import Findings
from gitflow_agent.rules.reading.answers import named_for_criteria
from gitflow_agent.rules.reading.specs import read_spec
from gitflow_agent.rules.reading.verdicts import read_verdict, verdict_for_the_fold

PIECES = [
    *"#*_`|>-[]()<>!^@\\/?:.,\n\r\t \x1b\ufeff\u202e\u2028٣²",
    *("\n\n", "\n- ", "\n1. ", "\n## ", "```", "~~~", "<!--", "-->", "**", "|---|", "[x]", "(?", "{99999}", "[[:a:]]"),
    *("0", "9" * 5000, " " * 3000, "*" * 300, "> " * 300, "F" + "9" * 5000, "blocking", "pass", "fail", "None"),
]
SPEC = """# Greet

## Acceptance criteria

1. An empty name gives exit code 2.
2. `greet --help` lists every option. (unchanged)
3. The banner is centred. (by eye)

## Tests that may change

- `test_empty_name`: it is now an error.
"""
REPORT = """## Findings

- blocking: a name of spaces crashes `greet`.
- minor: the help has a typo.
"""
VERDICT = """## Acceptance criteria

1. Met: `test_empty_name`
2. Met: `test_help`, `test_options`

## Findings

- F1: fixed, as `test_spaces` shows.

Verdict: pass
"""
OWNERS = {
    "github": "# Ours\n* @all\n/docs/*.md @ada a@example.com\n**/logs @acme/ops\n",
    "gitlab": "* @all\n[Docs][2] @ada @bob\n/docs/**/*.md\n!/docs/old/\n^[Maybe]\n*.rb @@developer\n",
    "gitea": ".* @all\ndocs/.*\\\\.md @ada\n!src/(a|b)+ @acme/ops\n",
}
CHANGE = {"base": "1" * 40, "result": "2" * 40, "commit": "3" * 40}


@pytest.fixture
def damaged(long, request):
    chance = random.Random(request.node.name)

    def versions(text):
        for _ in range(20_000 if long else 300):
            tokens = re.findall(r"\w+|.", text, re.DOTALL)
            for _ in range(chance.randint(1, 4)):
                position = chance.randrange(len(tokens))
                tokens[position : position + chance.randint(0, 2)] = [chance.choice(chance.choice([PIECES, tokens]))]
            yield "".join(tokens)

    return versions


def test_criteria_have_distinct_numbers(damaged):
    counts = set()
    for text in damaged(SPEC):
        numbers = [criterion.number for criterion in read_spec(text).criteria]
        assert len(set(numbers)) == len(numbers), text
        counts.add(len(numbers))
    assert {0, 2, 3} <= counts


def test_findings_are_numbered_in_order(damaged):
    counts = set()
    for text in damaged(REPORT):
        findings = Findings(lambda earlier, later: earlier == later)
        findings.read(text, "bug_find", CHANGE, may_answer=False)
        numbers = [finding.number for finding in findings.of(CHANGE)]
        assert numbers == list(range(1, len(numbers) + 1)), text
        counts.add(len(numbers))
    assert {1, 2} <= counts


def test_the_fold_reads_each_verdict_that_is_taken_as_it_was_meant(damaged):
    outcomes = set()
    for text in damaged(VERDICT):
        named_for_criteria(text)
        findings = Findings(lambda earlier, later: earlier == later)
        findings.read(REPORT, "bug_find", CHANGE, may_answer=False)
        findings.read(text, "referee", CHANGE | {"result": "4" * 40}, may_answer=True)
        try:
            meant = read_verdict(text, "VERDICT.md")
        except Refusal:
            outcomes.add("refused")
            continue
        with suppress(Refusal):
            assert parse_verdict(verdict_for_the_fold(text, "VERDICT.md"), "VERDICT.md") == meant, text
            outcomes.add(meant)
    assert {"pass", "refused"} <= outcomes


def test_damage_above_a_failing_verdict_never_makes_it_pass(damaged):
    for text in damaged(VERDICT.removesuffix("Verdict: pass\n")):
        with suppress(Refusal):
            assert read_verdict(f"{text}\n\nVerdict: fail\n", "VERDICT.md") == "fail", text


@pytest.mark.parametrize("forge", OWNERS)
def test_a_file_of_owners_is_read_or_refused_with_its_line(damaged, forge):
    outcomes = set()
    for text in damaged(OWNERS[forge]):
        try:
            found = ownership_of(read_sections(forge, "CODEOWNERS", text), ["docs/a.md", "src/" + "a" * 40 + "!"])
        except BadLine as problem:
            assert "line" in str(problem), text
            outcomes.add("refused")
        else:
            assert all(each["owners"] and each["count"] >= 1 for each in found), text
            outcomes.add("owned" if found else "unowned")
    assert {"owned", "refused"} <= outcomes
