"""Findings as reviewers write them, and what answers one."""

import pytest

from gitflow_agent.rules.findings import Findings
from gitflow_agent.rules.reading.verdicts import read_verdict

CRASH = "`greet` crashes on an empty name"
OLD, NEW = ({"base": "b", "result": result, "commit": "c"} for result in ("old", "new"))


def read(*reports):
    findings = Findings(lambda earlier, later: earlier == later)
    outcomes = [findings.read(report, "bug_find", OLD, may_answer=False) for report in reports]
    return findings, outcomes[-1]


@pytest.mark.parametrize("severity", ["blocking", "minor"])
@pytest.mark.parametrize(
    "listed",
    [
        "- {s}: {t}",
        "1. **{S}** {t}",
        "1. **{S}:** {t}\n   - Expected: exit 2\n   - Actual: a traceback",
        "* [{s}] {t}",
        "- `{s}` {t}",
        "- {s} — src/app.py:3 — {t}",
        "- {s} src/app.py:3 {t}",
        "- src/app.py:3, {s}, {t}",
        "- {t} ({s})",
        "- {t}. {S}.",
        "- F1 ({s}): {t}",
        "- 🔴 {S}: {t}",
        "{S}: {t}",
        "I found one:\n\n- {s}: {t}\n\nThe rest holds.",
        "### 1. {t}\n\n- Severity: {s}\n- File: src/app.py:3",
        "### 1. {t}\n\n**Severity:** {s}\n\nRun it with no name.",
        "### Finding 1 ({s}): {t}\n\nRun it with no name.",
        "### {t}\n\nSeverity: {s}\n\nRun it with no name.",
        "1. {t}\n   - File: src/app.py:3\n   - {S}",
        "### Finding 2 — {t}\n**Problem:** a traceback\n**Severity:** {S} — for every user",
        "### B-10 — {t}\n\n**Severity:** {s} conformance defect.\n\n**Why {s}:** it is the default.",
        "### {t}\n- **Severity:** {s} · **Area:** the command line",
        "1. minor: {t}\n- {s}: and it loses the file",
        "### {S}\n\n- {t}",
        "**{S} findings**\n\n{t}.",
        "### Blocking\nNone.\n### Minor\nNone.\n### Other\n- {s}: {t}",
        "| # | Severity | What |\n|---|---|---|\n| 1 | {s} | {t} |",
        "- {s}: no test shows that {t}",
        "- {s}: none of the callers knows that {t}",
        "- {s}: the path is resolved, the size is fixed, and {t}",
        "No other findings.\n\n- {s}: {t}",
    ],
)
def test_a_finding_is_read_once_with_its_severity(listed, severity):
    written = listed.format(s=severity, S=severity.title(), t=CRASH)
    for report in (f"# Report\n\n## Findings\n\n{written}\n\n## Not examined\n\n- Windows.\n", written):
        findings, outcome = read(report)
        [finding] = findings.of(OLD)
        assert (finding.severity, CRASH in finding.text) == (severity, True)
        assert (len(outcome.blocking), outcome.unclear) == (severity == "blocking", [])


@pytest.mark.parametrize(
    "said",
    [
        "None",
        "- None.",
        "ok",
        "No blocking findings.",
        "No **blocking** findings; I checked:\n- empty names\n- long names",
        "Nothing blocking.",
        "I found no bugs in the parser, after trying these:\n\n1. An empty name.",
        "Blocking: none\nMinor: none",
        "- Blocking findings: 0",
        "**Blocking:** None found.",
        "### Blocking\n\nNone.",
        "None. (0 blocking, 0 minor)",
        "- non-blocking: a long name wraps",
        "- A long name wraps. Not blocking.",
        "- minor: a blocking call in `greet`, which would be blocking in a server",
        "- Blocking I/O in the handler (minor)",
        "- minor: it prints `blocking: yes`",
        "| What | Blocking? |\n|---|---|\n| A long name wraps | no |",
        "<!-- - blocking: an example -->\n```\n- blocking: output\n```\nNone",
    ],
)
def test_what_denies_a_blocking_finding_is_none(said):
    attempts = "## Attempts\n\n- Blocking the socket for a minute: it times out.\n- High: 10,000 names."
    assert read(f"# Report on blocking: writes\n\n{attempts}\n\n## Findings\n\n{said}\n")[1] == ([], [])


@pytest.mark.parametrize(
    "said", [f"- {CRASH}", f"{CRASH}.", f"- minor: a typo\n- medium: {CRASH}", f"### 1. {CRASH}", f"- F1: {CRASH}"]
)
def test_a_finding_without_a_severity_is_not_guessed_at(said):
    [note] = read(f"## Findings\n\n{said}\n")[1].unclear
    assert CRASH in note.text


FOUND = f"## Findings\n1. blocking: src/app.py:3 {CRASH}\n2. minor: the help text has a typo"


@pytest.mark.parametrize(
    ("said", "answer"),
    [
        ("- F1: fixed, as `test_fails_when_empty` shows", "fixed"),
        ("- F1: fixed <!-- blocking, bug_find: it crashes -->", "fixed"),
        ("- **F1** fixed in the last commit", "fixed"),
        ("- F1 (blocking): upheld, and now fixed", "fixed"),
        ("- F1, F2: both fixed", "fixed"),
        ("1. Fixed: it exits with 2", "fixed"),
        ("| Finding | Ruling |\n|---|---|\n| F1 | Resolved |", "fixed"),
        ("### F1\n\nFixed. It exits with 2.", "fixed"),
        ("- The crash on empty names is fixed.", "fixed"),
        ("- Finding 1: dismissed, because the spec leaves that out", "dismissed"),
        ("- blocking: greet crashes on an empty name\n  - Dismissed: click refuses it first", "dismissed"),
        ("- F1: dismissed; it is not fixed, since the spec asks for it", "dismissed"),
        ("### Finding 1\n- Claim: blocking, it crashes\n- Ruling: dismissed\n- Reason: click refuses it", "dismissed"),
        ("None", "stands"),
        ("All findings are fixed.", "stands"),
        ("- F1: <!-- fixed? -->", "stands"),
        ("- F1: dismissed", "stands"),
        ("- F1: not fixed", "stands"),
        ("- F1: has not been fixed", "stands"),
        ("- F1: will be fixed later", "stands"),
        ("- F1: upheld; the name is rejected too late", "stands"),
        ("- F2: fixed, unlike F1", "stands"),
        ("- F11: fixed", "stands"),
        ("1. The typo in the help text: fixed", "stands"),
    ],
)
def test_a_verdict_answers_a_finding_by_its_number_or_its_words(said, answer):
    findings, _ = read(FOUND)
    verdict = f"## Acceptance criteria\n1. Met: it is fixed, as `test_a` shows\n\n## Findings\n{said}\n\nVerdict: pass"
    findings.read(verdict, "referee", NEW, may_answer=True)
    assert [each.answer for each in findings.of(NEW) if each.severity == "blocking"] == [answer]
    assert answer == "stands" or read_verdict(verdict, "VERDICT.md") == "pass"
    # Back at the change in which it was found, only a dismissal holds.
    assert findings.of(OLD)[0].blocks == (answer != "dismissed")


@pytest.mark.parametrize(
    ("said", "blocking"),
    [
        ("- minor: the message for an empty name in src/app.py:3 is curt", []),
        ("- minor: F1's test is slow", []),
        ("- blocking: src/app.py:3 crashes on a name of spaces", ["src/app.py:3 crashes on a name of spaces"]),
        (
            "- blocking: the empty name crash is fixed, but spaces hang it",
            ["the empty name crash is fixed, but spaces hang it"],
        ),
        ("- blocking: dismissed alerts come back", ["dismissed alerts come back"]),
    ],
)
def test_a_verdicts_own_finding_is_not_taken_for_one_like_it(said, blocking):
    findings, _ = read(FOUND)
    outcome = findings.read(f"## Findings\n- F1: fixed\n{said}\n", "referee", NEW, may_answer=True)
    assert [each.text for each in outcome.blocking] == blocking


def test_a_later_report_can_repeat_a_finding_but_not_close_it():
    for again in (FOUND, "## Findings\n- F1: not fixed", "## Findings\n- F1 still stands."):
        findings, outcome = read(FOUND, again)
        assert [each.number for each in outcome.blocking] == [1]
        assert len(findings.of(OLD)) == 2
    for closing in ("F1 (blocking): dismissed, because I was wrong", f"F1, blocking: src/app.py:3 {CRASH}. Fixed."):
        findings, outcome = read(FOUND, f"## Findings\n- {closing}")
        assert outcome == ([], []) and findings.of(NEW)[0].blocks
    for new in (
        "- F1: blocking: the size is fixed",
        "- blocking: the empty name crash is fixed, but spaces crash",
    ):
        assert len(read(FOUND, f"## Findings\n{new}")[1].blocking) == 1
