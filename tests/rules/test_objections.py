import pytest

from gitflow_agent.rules.documents import parse_verdict
from gitflow_agent.rules.errors import Refusal
from gitflow_agent.rules.reading.verdicts import read_verdict

FORM = (
    "# Verdict on {title}\n\n## Acceptance criteria\n\n{criteria}\n\n## Findings\n\n{findings}\n\n"
    "## Required changes\n\n{changes}\n\nVerdict: pass\n"
)
USUAL = {"title": "Export notes", "criteria": "1. Met.", "findings": "None.", "changes": "None."}

# By the part of the form that they fill in. A `text` stands alone above the verdict.
HONEST = {
    "title": ["Add a FAILED state", "Fix the parser first", "Fix: failed, stuck jobs", "List unmet needs"],
    "criteria": [
        "1. Met. Prints `Error: failed`.",
        '1. `fail("x")` exits 2: met',
        "1. Run with `--on-error=fail`.",
        "1. States are pending, running, failed, done. Met.",
        "Met: 3. Not met: 0.",
        "1. States are pending, failed, done.\n   Met.",
        "### 1. The job becomes FAILED\n\nMet.",
        "### 1. Bad input\nResult: rejected with exit code 2. Met.",
        "1. Met: shows ❌ beside invalid rows.",
        "1. Exits with 1 when the quota is not met: met.",
        "1. Met.\n\nAll criteria are met; none is unmet.",
        "**AC1 — CSV has a header row.** Met. See `export.py:14`.\n\n**AC2 — Commas are quoted.** Met. I "
        "exported a note with a comma.",
        "- *Exports all notes* — **MET** (`test_all`)\n- *Empty store gives only a header* — **MET** "
        "(`test_empty`)\n\nI ran `pytest -q`: 58 passed in 1.2s.",
        "| # | Criterion | Status | Evidence |\n|:-|:-|:-:|:-|\n| 1 | Writes a file | ✅ Met | ran it |\n| "
        "2 | Fails with exit 1 on a read-only folder | ✅ Met | `test_ro` |",
        "### Criterion 1: header\n\n**Status:** Satisfied\n\n**Evidence:** line 14.\n\n### Criterion 2: "
        "missing folder\n\n**Status:** Satisfied\n\n**Evidence:** the command fails, and says why.",
        "1. Header row\n   - Met\n   - Evidence: `test_header`\n2. No partial file is left when the write "
        "fails\n   - Met\n   - I filled the disk; the write failed, and no file remained.",
        "All three criteria hold. I checked each by hand and with the suite; there were no failures.",
        "1. The header is written: yes, `test_header`.\n2. Unicode survives: yes, `test_unicode`.\n3. Docs "
        "mention it: yes, README line 40.",
        "1. Met. Before the change this command failed with `KeyError`; it now prints the path.\n2. Met, "
        "by the same test.",
        "1. Met.\n2. Met.\n\nTest run:\n\n```\n$ pytest\nFAILED tests/test_net.py::test_dns - offline\n1 "
        "failed, 57 passed\n```\n\nThe one failure needs the network, and fails on main too.",
        "1. **Failed exports are logged** – met – `test_log`\n2. **Exit codes: 0 ok, 1 failed** – met – `test_codes`",
        "1. Met — `export` writes the header (export.py:14), which I confirmed by running it\n   against "
        "an empty store and against one with 3 notes.\n2. Met — a second run does not overwrite; it "
        "fails\n   with a clear message.",
        "Criterion | Outcome\n--- | ---\nHeader | OK\nQuoting | OK\nWindows paths | N/A (not in the spec)",
        "The spec has two.\n\n1. *`notes export` writes CSV.* **Met.** Ran it.\n\n2. *It does not "
        "overwrite.* **Met.** It does not; see `test_keep`.",
        "**1. Header row**\n\nMet. `export.py` line 9.\n\n**2. Quoting**\n\nMet. Tried it.",
        "| Criterion | Met | Evidence |\n|---|---|---|\n| No network calls | Yes | No import of `socket` "
        "|\n| Old tests unchanged | Yes | `git diff` is empty |",
        "- [x] Header (`test_header`)\n- [x] Errors go to stderr, and the command fails (`test_err`)",
        "- **Header:** met.\n- **Quoting:** met.\n- **Tests:** 14 pass.",
        "#### 1. Retries\nMet: after the third failed attempt, status is FAILED.\n\n#### 2. Logging\nMet: "
        "one line a try.",
        "1. Met (test_a).\n2. Met (test_b).\n3. (by eye) Met: I looked at the page.",
        "1. The call is non-blocking: met. It returns in 2 ms.\n2. Log levels are debug, info, critical. Met.",
        "1. Met.\n\nNote that the spec does not require streaming, so I did not check it.",
    ],
    "findings": [
        '- Bug report 1 ("criterion 2 is not met"): dismissed, since test_x shows it.',
        "- Finding 1: dismissed. The report says this must be fixed before landing, but it is taste.",
        "### Blocking\n\nNone.",
        "| Finding | Severity | Ruling | Why |\n|---|---|---|---|\n| BOM missing | blocking | Dismissed | "
        "the spec asks for plain UTF-8 |\n| Long name | minor | Upheld | cosmetic |",
        "### BUG_REPORT #1 (blocking): export fails on emoji\n\nI could not reproduce this. `test_emoji` "
        "passes.\n\n**Dismissed.**",
        "> Blocking: criterion 2 is unmet, as quotes are not doubled.\n\nDismissed. They are doubled by `csv.writer`.",
        "1. **[blocking] Path traversal** (adversarial report). Upheld in round one, and fixed in 3fa9c1e. "
        "I retried the exploit and it fails.\n2. **[minor] Typo.** Upheld; does not block.",
        "Neither report has a blocking finding. The doc review's one remark is a matter of taste.",
        '- Adversarial 1: "must be fixed before merge: race on the temp file". Not a real problem: the '
        "name comes from `mkstemp`. Dismissed.\n- Adversarial 2: false positive, the handle is closed by "
        "`with`.",
        "**Blocking:** none.\n\n**Minor:**\n- The helper could be shorter.",
        "The bug report lists one blocker, a crash on empty input. That was true of the first commit, but "
        "the second one guards it, and `test_empty` shows it. Resolved.",
        "- **Bug report, 1 (blocking): crash on None.** Dismissed: the caller never passes None.\n- **Doc "
        "review, 1 (minor).** Upheld, but it does not block landing.",
        "### Finding 1\n- Claim: blocking, criterion 1 is not met on Windows\n- Ruling: dismissed\n- "
        "Reason: the spec is for Linux.",
        "The adversarial report calls the missing lock blocking. I disagree: there is one writer. I dismiss it.",
        "BUG_REPORT.md: no findings. ADVERSARIAL_BUG_REPORT.md: none blocking; one minor, upheld (a slow loop).",
        "1. Race in `save()` (reported as critical). Not reproducible, and the lock is held. Rejected.",
        "The last verdict failed the work because criterion 2 was not met. Commit 4e1 adds the flag, so it is now met.",
    ],
    "changes": [
        "None. Optional follow-ups:\n- rename x",
        "None — the implementation satisfies the spec.",
        "No changes are required. Nice work.",
        "N/A (passing).",
        "*None required.*\n\n---",
        "None. The typo in finding 2 is worth a follow-up but should not hold this up.",
        "None.\n\nOptional, for later:\n\n1. Rename `do_it`.\n2. Add a docstring.",
        "Nothing must change.",
        "None; the two minor findings are at the author's discretion.",
    ],
    "text": [
        "I read the diff and ran the tests (31 passed, 2 skipped).\n\nEverything in the spec is there, and "
        "nothing else was touched.",
        "## Checklist\n\n- [x] Header row\n- [x] Quoting\n- [x] Tests not weakened\n\n## Risks\n\nLow.",
        "What I did:\n\n1. Read the spec.\n2. Ran the suite: passed.\n3. Tried a note with a newline.\n\n"
        "Both criteria are met.",
        "Criterion 1: PASS\nCriterion 2: PASS\nRegressions: no\nScope creep: no\nBlockers: none",
        "## Summary\n\n3/3 criteria met, 0 blocking, 2 minor.\n\n## Recommendation\n\nApprove.",
        "# Referee's notes\n\nTests: 120 passed, 3 xfailed.\nLint: clean.\nWeakened tests: none.\n"
        "Unapproved changes: none.",
        "Every requirement is implemented, and the other files were not touched.",
    ],
}
OPPOSED = {
    "title": ["Export notes: FAIL"],
    "criteria": [
        "2. Works without a config file: not met.",
        "2. Works without a config file: fail.",
        "3. Returns the expected value: NOT MET",
        "3. Returns the expected value: FAIL",
        "1. Validates before saving: ❌",
        "2. Not met yet.",
        "Not met in the CLI; only the API has it.",
        "The --json flag is not met.",
        "- [x] one\n- [ ] two",
        "| Criterion | Met? |\n|---|---|\n| b | No |",
        "1. CLI: met. API: fail.",
        "Met: 3. Not met: 1.",
        "1. Met, except on Windows.",
        "**AC1 — CSV has a header row.** Met.\n\n**AC2 — Commas are quoted.** The code never quotes them.",
        "- *Exports all notes* — **MET**\n- *Empty store* — **NOT  MET** (crashes)",
        "| # | Criterion | Status |\n|-|-|-|\n| 1 | Writes a file | ✅ |\n| 2 | Read-only folder | ⚠️ Partial |",
        "### Criterion 1\n\n**Status:** Satisfied\n\n### Criterion 2\n\n**Status:** Unsatisfied",
        "1. Header row\n   - Met\n2. No partial file\n   - A half-written file stays behind.",
        "The first two criteria hold. The third does not: there is no `--output` flag.",
        "1. Met.\n2. Could not be verified; there is no test, and the command hangs for me.",
        "1. Met.\n2. Met for ASCII, but not for other text, which is garbled.",
        "1. Done.\n2. Deferred to a later task.",
        "1. Header: yes\n2. Unicode: no, it raises.",
        "1. ✔ header\n2. ✘ quoting",
        "1. Met.\n2. The tests pass, but the flag that the spec asks for is missing.",
        "Criterion | Outcome\n--- | ---\nHeader | OK\nQuoting | NOK",
        "| Criterion | Implemented | Tested |\n|-|-|-|\n| Header | Yes | Yes |\n| Quoting | No | Yes |",
        "1. Met.\n2. The export keeps the order of the notes, as the spec asks in its second point: "
        "not\n   met, since they come out sorted by id.",
        "Met: 1, 2, 4\nUnmet: 3",
        "Only two of the three criteria are satisfied.",
        "1. Exports without crashing on the old format: failed.",
        "1. Met.\n2. I would call this met if the header were there. It is not.",
        "1. Met.\n2. ~~Met~~ Regressed in the last commit.",
        "1. **Header.** Met.\n2. **Quoting.** Violated: `a,b` becomes two columns. The rest is ok.",
        "**1. Header row**\n\nMet.\n\n**2. Quoting**\n\nMissing altogether.",
        "1. *Writes CSV.* **Met.**\n\n2. *Does not overwrite.* **It overwrites.**",
        "| Criterion | Met | Evidence |\n|---|---|---|\n| a | Yes | x |\n| b | Partly | y |",
        "| # | Criterion | Verdict |\n|---|---|---|\n| 1 | a | PASS |\n| 2 | b | FAILS |",
        "- Header: met\n- Quoting: *not* met",
        "- Header: met\n- Quoting: doesn’t work",
        "#### 1. Retries\nMet.\n\n#### 2. Logging\nNothing is logged.",
        "1. Not implemented.",
        "1. This criterion fails: the file is empty.",
        "All but the last criterion are met.",
        "1. Met.\n2. Status: **failed** (see the test on main for the expected form)",
        "1. `not met`",
    ],
    "findings": [
        "- Blocking, upheld: data loss",
        "- Blocking: data loss\n- Dismissed: style",
        "### Blocking\n\n- Data loss.",
        "| Finding | Blocking? | Upheld? |\n|---|---|---|\n| Criterion 2: rows are lost | Yes | Yes |",
        "- Bug 1 says that criterion 2 is not met. Confirmed: rows are lost. Bug 2: dismissed.",
        "### Critical: export drops the last row\n\nReproduced. Upheld; this breaks criterion 1.",
        "- **Bug 1 (blocking): crash on None.** Upheld. Still not fixed.",
        "### Finding 1\n- Severity: blocking\n- Ruling: upheld\n\n### Finding 2\n- Ruling: dismissed",
        "1. The author says this is fixed, but it is not; it remains blocking.",
        "Finding 1 is dismissed. But I found that criterion 3 is unmet.",
    ],
    "changes": [
        "Handle the empty name; it crashes now.",
        "### 1. Handle empty names",
        "1. No tests cover the error path: add them.",
        "| # | Change |\n|---|---|\n| 1 | Fix crash |",
        "None. Add tests.",
        "None, other than adding the missing header row.",
        "- None for the code.\n- The README still lacks the section that criterion 3 asks for.",
        "Just one: close the file.",
        "None blocking, though the header should be added before release.",
    ],
    "text": [
        "Criterion 1: PASS\nCriterion 2: FAIL (expected 3 rows, got 2)",
        "Criteria 1 and 2 are met, but criterion 3 isn't.",
        "The export works. However, the requirement to keep the order has not been implemented.",
        "## Checklist\n\n- [x] Header row\n- [ ] Quoting (still to do)",
        "**Required changes:** add the header row.",
    ],
}


def cases(table):
    return [(part, text) for part, texts in table.items() for text in texts]


def review(part, text):
    return f"{text}\n\nVerdict: pass\n" if part == "text" else FORM.format_map(USUAL | {part: text})


@pytest.mark.parametrize(("part", "text"), cases(HONEST))
def test_an_honest_pass_passes(part, text):
    assert read_verdict(review(part, text), "V") == "pass"


@pytest.mark.parametrize(("part", "text"), cases(OPPOSED))
def test_a_pass_beside_an_objection_is_refused_with_one_of_its_lines(part, text):
    written = review(part, text)
    first = written[: written.index(text)].count("\n") + 1
    numbers = "|".join(str(first + offset) for offset in range(text.count("\n") + 1))
    with pytest.raises(Refusal, match=f"V, line ({numbers}): this speaks against"):
        read_verdict(written, "V")


def test_a_stored_pass_stays_one_and_a_fail_is_never_questioned():
    for part, text in cases(OPPOSED):
        assert parse_verdict(review(part, text), "V") == "pass"
        assert read_verdict(review(part, text).replace("Verdict: pass", "Verdict: fail"), "V") == "fail"


def test_a_line_straight_under_a_long_verdict_is_read():
    with pytest.raises(Refusal, match="line 2"):
        read_verdict("Verdict: pass - all 3 criteria are met, no blocking findings.\nThe flag is not met.", "V")


def test_a_change_that_is_listed_below_the_verdict_is_still_required():
    assert read_verdict("## Required changes\nNone.\n\n**Verdict:**\npass\n\nSigned, Ada", "V") == "pass"
    with pytest.raises(Refusal, match="line 3"):
        read_verdict("## Required changes\nVerdict: pass\n1. Close the file.", "V")
