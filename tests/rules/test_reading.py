import random
import re

import pytest

from gitflow_agent.rules.comments import without_comments
from gitflow_agent.rules.documents import parse_plan, parse_verdict
from gitflow_agent.rules.errors import Refusal
from gitflow_agent.rules.globs import matches
from gitflow_agent.rules.reading.plans import plan_for_the_fold, read_plan, sections_left_out
from gitflow_agent.rules.reading.verdicts import read_verdict, verdict_for_the_fold

PASSES = [
    "Final verdict: pass",
    "## ✅ **FINAL VERDICT: PASS**",
    "## Overall verdict\n\n`PASS`\n",
    "Verdict\n-------\nPassed.",
    "Overall: pass",
    "## Summary\n\nFailed logins are counted. Nothing must be fixed before merging.\n\nVerdict: pass",
    "The verdict is **pass**.",
    "| Verdict | PASS |",
    "Verdict: pass - all 3 criteria are met, no blocking findings.",
    "1. Met: an empty name fails with exit 2.\n2. Met: 12 passed, 0 failed.\n\nVerdict: pass",
    "- On the old code: fails. With the change: passes.\n- Finding 1: rejected, it prints `FAIL`.\n\nVerdict: pass",
    "| Test | Before | After |\n|---|---|---|\n| a | FAIL | PASS |\n\nVerdict: pass",
    "| Passed | Failed |\n|-|-|\n| 3 | 0 |\n\nVerdict: pass",
    "| Criterion | Verdict |\n|---|---|\n| 1 | met |\n\n## Required changes\n\n- None.\n\nVerdict: pass",
    "```\nFAILED test_old\n<!--\n```\n<!-- Verdict: fail -->\nVerdict: pass",
]
FAILS = ["**Final verdict: FAIL**", "## Overall Verdict — FAIL", "Overall: fail", "Verdict: ❌ fail because 2 is unmet"]
OBJECTIONS = [
    "Overall: not ready",
    "Final verdict: REVISE",
    "| 2 | Handles spaces | **FAIL** |",
    "| Criterion | Result |\n|---|---|\n| 2 | ❌ |",
    "| Overall | fail |\n|---|---|",
    "## Final verdict\n\nThe work is incomplete.",
    "## FAIL",
    "# Review of the greeting: failed",
    "## Conclusion\n\nRequest changes.",
    "**Recommendation:** do not merge",
    "Result: `fail`",
    "2. Not met: nothing handles spaces.",
    "Criterion 2 is not met.",
    "I cannot pass this.",
    "2. Spaces: fail because nothing strips them",
    "But first fix the leak.",
    "The leak must be fixed before merging.",
    "On reflection I change my verdict to fail.",
    "Provided that the leak is fixed.",
    "## Required changes\n\n1. Close the file.",
    "```\nFINAL VERDICT: FAIL\n```",
    "```\nnever closed",
    "Strip `<!--` first.\nOverall: fail\nAnd `-->`.",
]
UNCLEAR = [
    "Verdict: pass, if X is fixed first",
    "Verdict: PASS (GitHub Actions required before merge)",
    "Verdict: pass. Fix the leak.",
    "Verdict: pass - no tests pass",
    "Verdict: PASS-WITH-RESIDUALS",
    "Verdict: conditional pass",
    "Verdict: pass?",
    "Verdict: ⚠️ pass",
    "Verdict: ~~pass~~",
    "Verdict: fail or pass",
    "- [ ] Verdict: pass",
    "  - Verdict: pass\n\nThe rest is wrong.",
]


@pytest.mark.parametrize(("text", "verdict"), [(each, "pass") for each in PASSES] + [(each, "fail") for each in FAILS])
def test_a_verdict_is_handed_in_as_it_is_meant(text, verdict):
    handed_in = verdict_for_the_fold(text, "V")
    assert parse_verdict(handed_in, "V") == verdict
    assert without_comments(handed_in).replace("\\:", ":").startswith(without_comments(text).rstrip())
    assert verdict_for_the_fold(handed_in, "V") == handed_in


@pytest.mark.parametrize("against", FAILS + OBJECTIONS)
def test_a_pass_that_is_opposed_is_refused_with_the_line(against):
    with pytest.raises(Refusal, match=r"line [3-5]"):
        read_verdict(f"Verdict: pass\n\n{against}\n", "V")


@pytest.mark.parametrize("text", UNCLEAR)
def test_a_pass_that_is_not_plain_is_refused_with_the_line(text):
    with pytest.raises(Refusal, match="V, line 2: "):
        read_verdict(f"Checked.\n{text}", "V")


def understood(text):
    return parse_plan(plan_for_the_fold(text, "D"), "D")


def test_a_plan_is_reworded_only_where_the_fold_would_misread_it():
    written = (
        "# Plan\n\n## Overview\n\nTwo steps.\n\n## Subtasks\n\n### **1. Create notes**\n\n**Files:**\n"
        "- Create: `src/notes.py` — the store\n- tests/{unit,cli}/\n\nStore them.\n```html\n<!-- slot -->\n```\n\n"
        "### 2. List, sort and page\n- **Scope:** `src/list.py`\n- **Depends on:** Task 1\n\nShow them.\n\n"
        "## Risks\n\nTask 2 depends on Task 1.\n"
    )
    assert plan_for_the_fold(written, "D") == (
        "# Plan\n\n# Overview\n\nTwo steps.\n\n# Subtasks\n\n# Risks\n\nTask 2 depends on Task 1.\n\n"
        "## 1. Create notes\n\nScope: src/notes.py, tests/unit/, tests/cli/\nNote: Create: `src/notes.py` — the store\n"
        "\nStore them.\n```html\n<!<!---->-- slot -->\n```\n\n"
        "## 2. List, sort and page\n- **Scope:** `src/list.py`\nAfter: 1. Create notes\n\nShow them.\n"
    )
    assert understood(written)[0]["text"].endswith("```html\n<!-- slot -->\n```")
    plain = "Intro.\n## The Model\nStore it.\n\n##  View\n**After:** the model\nScope: a/, **/*.py\nShow it."
    assert plan_for_the_fold(plain, "D") == plain


@pytest.mark.parametrize(
    ("written", "inside", "outside"),
    [
        ("Scope: src/*.{ts,tsx} (new, small) and docs/.", ["src/a.ts", "src/a.tsx", "docs/a"], ["src/a.js"]),
        ("Scope: src/,\n  !src/made/", ["src/a"], ["src/made/a"]),
        ("Scope: src/\n- tests/\n- It works.", ["src/a", "tests/a"], ["a"]),
        ("### Files to modify\n\n1. `app/(shop)/[id]/page.tsx:10-20`", ["app/(shop)/[id]/page.tsx"], ["app/(shop)/i"]),
        ('scope: ["src/**", "Makefile"]', ["src/a", "Makefile"], ["a"]),
        ("Scope: `my docs/` `a.py`", ["my docs/a", "a.py"], ["docs/a"]),
        ("Files:\n- Modify: `a.go:1-5,9`\n- Read: `b.go`\n- Test: none", ["a.go"], ["b.go"]),
        ("**Scope** src/a.py", ["src/a.py"], ["a"]),
        ("| Scope | **src/a.py** |", ["src/a.py"], ["src/a.pyc"]),
    ],
)
def test_a_scope_selects_what_it_names(written, inside, outside):
    (entry,) = understood(f"## Work\n{written}\n\nDo it.\n")
    assert [path for path in inside + outside if matches(entry["scope"], path)] == inside


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("Scope: ../other/", "line 5: `../other/` is not a path from the top"),
        ("Scope: the login form only", "line 5: .* not a list of paths"),
        ("Scope: docs/My Guide.md", "line 5: .* not a list of paths"),
        ("Scope: Small", "line 5: .* not a list of paths"),
        ("Scope: src\\app.py", "line 5: .* backslash"),
        ("Scope: src/ (except src/made/)", "line 5: a remark cannot narrow"),
        ("Scope: !docs/", "line 3: .* only excludes"),
        ("Scope:\n- src/\n- whatever it takes", "line 7: "),
        ("Scope:\n```\nsrc/\n```", "line 6: "),
        ("Do it. Scope: src/", "line 5: a scope within a line"),
        ("After: 7", "line 5: no subtask has the number 7"),
        ("After: Stor", "line 5: no subtask is called `stor`"),
        ("After: 1. Serve", "line 5: subtask 1 is `1. Store`"),
        ("After: none (but Task 1 first)", "line 5: it is unclear"),
        ("After: 2", "line 5: the plan has a cycle"),
        ("This depends on Task 1.", "line 5: this puts `2. Serve` after `1. Store`"),
        ("Blocks: Store", "line 5: this puts `1. Store` after `2. Serve`"),
        ("## Order\n1 → 2", "line 6: this puts"),
        ("## Execution order\n1. Store\n2. Serve", "line 5: this section gives an order"),
        ("## Summary\n| # | Depends on |\n|-|-|\n| 2 | 1 |", "line 8: this puts"),
        ("## Notes\nScope: src/notes.py", "line 6: this scope is under no subtask"),
        ("## Acceptance criteria\nz\n## 3. Ship\nz", "line 5: it is unclear whether"),
        ("## Ship\n### Task 1: Pack\nz", "line 1: it is unclear whether `1. Store`"),
        ("## Summary\nShow an order summary page.", "line 5: it is unclear whether `Summary`"),
        (
            "## Notes\nEach has a text.\n### Acceptance criteria\n1. It is kept.",
            "line 5: it is unclear whether `Notes`",
        ),
        ("Dependencies: Stor", "line 5: no subtask is called `stor`"),
        ("Dependencies: none new, but Store", "line 5: no subtask is called"),
        ("Before: Store\nAfter: Stor", "line 6: no subtask is called `stor`"),
        ("After step 1 the work on this can start.", "line 5: this puts `2. Serve` after `1. Store`"),
        ("After Task 1 the route is added.", "line 5: this puts `2. Serve` after `1. Store`"),
        ("# Ship\nz", "line 5: it is unclear whether"),
        ("### Get\nScope: a/\n### Put\nScope: b/", "line 5: `Get` has a scope of its own"),
        ("```\n## 3. Ship\nz", "line 5: this code block is never closed"),
    ],
)
def test_what_is_unclear_in_a_plan_is_refused_with_the_line(text, cause):
    with pytest.raises(Refusal, match=cause):
        plan_for_the_fold(f"## 1. Store\nx\n## 2. Serve\ny\n{text}\n", "D")


@pytest.mark.parametrize(
    "prose",
    [
        "Dependencies: none new; uses requests.",
        "Prerequisites: Python 3.11+",
        "After step 1 the user sees a summary.",
        "Before: `notes --all`\nAfter: `notes list`",
        "**Before:**\n```\nnotes --all\n```\n**After:**\n```\nnotes list\n```",
    ],
)
def test_a_line_that_only_looks_like_an_order_stays_in_the_spec(prose):
    _, serve = understood(f"## Store\nx\n## Serve\n{prose}\n")
    assert (serve["after"], serve["text"].replace("\\:", ":")) == ([], prose)


def test_an_order_is_read_beside_a_comparison():
    _, serve = understood("## Store\nx\n## Serve\nBefore: `a`\nAfter: `b`\nAfter: Store\n")
    assert serve["after"] == ["Store"]


def test_the_sections_that_become_no_subtask_are_named():
    written = "# Plan\n## Overview\nAdd a cart.\n## Add cart\nx\n## Summary\nA page with the totals.\n"
    for text in (written, plan_for_the_fold(written, "D")):
        assert sections_left_out(text, "D") == ["Overview", "Summary"]


NAMES = ["Create notes", "List, sort and page", "Import and export", "Größe ändern", "Add `--json`", "API: v2 (beta)"]
GLOBS = {
    "src/": ["src/"],
    "`**/*.py`": ["**/*.py"],
    "lib/{a,b}.js": ["lib/a.js", "lib/b.js"],
    "`docs/x.md` (remark7)": ["docs/x.md"],
    "Makefile": ["Makefile"],
}
SPECS = [
    "It works.",
    "```html\n<!-- slot -->\n## x\nScope: y\n```",
    "Drop `<!--` and `-->`.",
    "#### Criteria\n1. Fast.",
]


def invented_plan(chance):
    """A plan in a random mix of styles, and what it means."""
    number = chance.choice(["", "{}. ", "Task {}: ", "Subtask {} — ", "T00{} "])
    heading, group = chance.choice(
        [("## {}", ""), ("## **{}**", ""), ("{}\n-----", ""), ("### {}", "## Subtasks\n\n"), ("### {}", "")]
    )
    names = chance.sample(NAMES, chance.randint(1, 5))
    titles = [number.format(at) + name for at, name in enumerate(names, 1)]

    def label(spellings, values):
        name = chance.choice(["{}:", "**{}:**", "- **{}**:"]).format(chance.choice(spellings))
        listed = "".join(f"\n  - {value}" for value in values)
        inline = " " + chance.choice([", ", " and ", "; "]).join(values)
        return f"{name}{chance.choice([listed, inline])}{chance.choice(['', ' <!-- aside8 -->'])}\n" if values else ""

    # Under `## Overview`, a `###` that is not called a task is a part of the overview.
    is_in_overview = heading.startswith("###") and not group and not number[:1].isalpha()
    text = "# Plan\n\n" + chance.choice(["", "" if is_in_overview else "## Overview\n\nWhy9.\n\n"]) + group
    meant = {}
    for at, title in enumerate(titles):
        globs = chance.sample(list(GLOBS), chance.randint(0, 3))
        earlier = chance.sample(range(at), chance.randint(0, at))
        references = [
            chance.choice([f"{n + 1}", f"#{n + 1}", names[n], titles[n], f"Task {n + 1} ({names[n]})"]) for n in earlier
        ]
        spec = f"Spec{at}.\n{chance.choice(SPECS)}"
        parts = [label(["Scope", "Files"], globs), label(["After", "Depends on"], references), f"\n{spec}\n\n"]
        chance.shuffle(parts)
        text += f"{heading.format(title)}\n{''.join(parts)}\n"
        meant[title] = ([each for glob in globs for each in GLOBS[glob]], [titles[n] for n in earlier], spec)
    return text + chance.choice(["", "## Risks and notes\n\nRisk6: a --> b.\n"]), meant


def test_every_style_of_plan_reaches_the_fold_as_it_was_meant(long):
    for seed in range(3000 if long else 200):
        text, meant = invented_plan(random.Random(seed))
        handed_in = plan_for_the_fold(text, "D")
        entries = {entry["title"]: entry for entry in parse_plan(handed_in, "D")}
        assert entries.keys() == meant.keys(), text
        for title, (scope, after, spec) in meant.items():
            assert (entries[title]["scope"], entries[title]["after"]) == (scope, after), text
            assert spec in entries[title]["text"] and "Risk6" not in entries[title]["text"], text
        for word in re.findall(r"[A-Za-z]{3,}\d", text):
            assert handed_in.count(word) == text.count(word), text
        assert plan_for_the_fold(handed_in, "D") == handed_in, text


def test_a_damaged_document_is_refused_or_read_alike_by_both_readers(long):
    pieces = [
        "\n",
        "<!--",
        "-->",
        "```\n",
        "`",
        "## ",
        "# ",
        "**",
        ",",
        ":",
        "(",
        "---\n",
        "After: ",
        "Verdict: ",
        "fail",
    ]
    readers = [(plan_for_the_fold, read_plan, parse_plan), (verdict_for_the_fold, read_verdict, parse_verdict)]
    read = 0
    for seed in range(6000 if long else 300):
        chance = random.Random(seed)
        reword, strictly, as_the_fold = readers[seed % 2]
        text = chance.choice(PASSES + FAILS) if seed % 2 else invented_plan(chance)[0]
        for _ in range(chance.randint(1, 3)):
            at = chance.randrange(len(text))
            text = text[:at] + chance.choice(pieces) + text[at + chance.randint(0, 2) :]
        try:
            handed_in = reword(text, "D")
        except Refusal as refusal:
            assert re.search(r"line \d|has no|two ways", refusal.message), text
            continue
        read += 1
        assert as_the_fold(handed_in, "D") == strictly(text, "D"), text
        assert reword(handed_in, "D") == handed_in, text
    assert read > 50


@pytest.mark.parametrize(
    "piece", ["<!--", "*", "`", " ", "_", "(", "|", "a", "# a\n", "Scope:\n", "Verdict\n", "after "]
)
def test_a_long_run_of_one_thing_does_not_hang(piece):
    run = piece * (2**16 // len(piece))
    for reword, start in ((plan_for_the_fold, "## A\nx"), (verdict_for_the_fold, "Verdict: pass\nx")):
        with pytest.raises(Refusal):
            reword(f"{start}{run}\n## A\nFAIL", "D")
        try:
            assert reword(f"{start}{run}", "D").startswith(start)
        except Refusal as refusal:
            assert "line" in refusal.message
