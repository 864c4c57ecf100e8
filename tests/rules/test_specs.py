"""The criteria of a spec, and a verdict's answers to them, as people and models write them."""

import pytest

from gitflow_agent.rules.reading.answers import named_for_criteria
from gitflow_agent.rules.reading.specs import read_spec
from gitflow_agent.rules.reading.verdicts import read_verdict
from gitflow_agent.tasks.requirements.criteria import has_criteria

FIRST = "An empty name exits with 2."
SECOND = "`greet Ada` prints a greeting."
LISTS = [
    "1. {a}\n2. {b}",
    "1) {a}\n\n2) {b}",
    "1. {a}\n1. {b}",
    "(1) {a}\n(2) {b}",
    "  1. {a}\n  2. {b}",
    "**1.** {a}\n**2.** {b}",
    "**1. {a}**\n\n**2. {b}**",
    "**1**. {a}\n**2**. {b}",
    "AC1: {a}\nAC2: {b}",
    "- **AC-1:** {a}\n- **AC-2:** {b}",
    "- **AC1** — {a}\n- **AC2** — {b}",
    "Criterion 1. {a}\n\nCriterion 2. {b}",
    "- {a}\n- {b}",
    "* [ ] {a}\n* [x] {b}",
    "1. [ ] {a}\n2. [ ] {b}",
    "1.1 {a}\n1.2 {b}",
    "| # | Criterion |\n|---|---|\n| 1 | {a} |\n| 2 | {b} |",
    "| ID | What |\n|---|---|\n| **AC1** | {a} |\n| **AC2** | {b} |",
    "| Criterion |\n|---|\n| {a} |\n| {b} |",
    "### 1. {a}\n\n### 2. {b}",
    "### AC1\n{a}\n### AC2\n{b}",
    "### Errors\n1. {a}\n### Output\n1. {b}",
    "### Errors\n1. {a}\n### Output\n- {b}",
    "**Errors**\n\n1. {a}\n\n**Output**\n\n2. {b}",
    "- **Errors**\n  1. {a}\n- **Output**\n  2. {b}",
    "All of these hold:\n\n1. {a}\n2. {b}\n\nEach was agreed with `them`.",
    "<!--\n1. An example.\n-->\n1. {a}\n```\n2. output\n```\n2. {b} <!-- 3. `no` -->",
    "1. {a}\n2. {b}\n\n### Out of scope\n\n- Colours.",
]


def texts(spec):
    return {each.number: each.text for each in read_spec(spec).criteria}


@pytest.mark.parametrize("listed", LISTS)
def test_every_kind_of_list_gives_the_same_criteria_and_answers(listed):
    page = "# Greet\n\n## Steps\n1. Run it.\n\n## Acceptance criteria\n\n{}\n\n## Findings\n1. `other`\n"
    assert texts(page.format(listed.format(a=FIRST, b=SECOND))) == {1: FIRST, 2: SECOND}
    assert has_criteria(page.format(listed.format(a=FIRST, b=SECOND)))
    verdict = page.format(listed.format(a="Met: `test_a`, `t.py::test_b`", b="Met: `greets by name`"))
    assert named_for_criteria(verdict) == {1: ["test_a", "t.py::test_b"], 2: ["greets by name"]}


@pytest.mark.parametrize(
    "title",
    [
        "### Acceptance Criteria:",
        "## 3. Acceptance criteria (testable)",
        "## ✅ Success criteria",
        "Acceptance criteria\n-------------------",
        "**Acceptance criteria**",
        "Acceptance criteria:",
        "Done when:",
        "## Requirements",
        "## Acceptance",
    ],
)
def test_the_criteria_are_found_under_any_such_title(title):
    spec = f"Greet people by name, as the old program did before it was rewritten.\n\n{title}\n1. {FIRST}\n2. {SECOND}"
    spec += "\n\nOut of scope:\n- Colours.\n"
    tight = spec.replace("\n\n", "\n") if "#" not in title else spec
    for saved in (spec, "\ufeff" + spec.replace("\n", "\r\n"), spec if "---" in title else tight):
        assert texts(saved) == {1: FIRST, 2: SECOND}


def test_a_criterion_keeps_its_number_and_its_nested_lines():
    spec = "## Acceptance criteria\n2. It exits\n   with 2:\n   - for no name\n   1. for spaces\n5. It greets.\n"
    assert texts(spec) == {2: "It exits with 2: for no name for spaces", 5: "It greets."}


@pytest.mark.parametrize(
    "listed",
    [
        "1. It\ngreets.\n2. It waves.",
        "1. It\ngreets.\n1. It waves.",
        "1. It greets.\n  2. It waves.",
        "1. It greets.\n\n## Edge cases\n2. It waves.\n\n## Out of scope\n3. It sings.",
        "1. It greets.\n\n## Further criteria\n2. It waves.\n\n## Steps\n1. Run it.",
        "1. It greets.\n\n## Acceptance criteria: errors\n1. It waves.",
    ],
)
def test_no_criterion_is_lost_to_its_layout(listed):
    assert texts(f"## Acceptance criteria\n{listed}\n") == {1: "It greets.", 2: "It waves."}


def test_an_answer_in_two_parts_moves_no_other():
    verdict = "## Acceptance criteria\n1. Met, by\n`test_a`\n3. Met: `test_c`\n3. Also `test_d`\n"
    assert named_for_criteria(verdict) == {1: ["test_a"], 3: ["test_c", "test_d"]}


def test_a_request_on_one_line_has_criteria_too():
    assert texts(f"Greet. Acceptance criteria: 1. {FIRST} 2. {SECOND}") == {1: FIRST, 2: SECOND}
    assert texts(f"Greet.\n\nDone when: {FIRST}") == {1: FIRST}
    assert texts(f"Greet.\n\nAC1: {FIRST}\nAC2: {SECOND}") == {1: FIRST, 2: SECOND}


@pytest.mark.parametrize(
    "spec",
    [
        "",
        "# Search criteria\n\n1. Open the page.\n2. It crashes.",
        "## Acceptance criteria\n\n<!-- 1. An example. -->\n1.\n\n## Notes\n1. A note.",
        "## Acceptance criteria\n- None",
        "```\n## Acceptance criteria\n1. Never closed.",
    ],
)
def test_other_lists_are_no_criteria(spec):
    assert texts(spec) == {}


@pytest.mark.parametrize(
    ("criterion", "kind"),
    [
        ("It greets. (unchanged)", "unchanged"),
        ("It greets *(Unchanged)*.", "unchanged"),
        ("It greets. `(unchanged)`", "unchanged"),
        ("It greets **[unchanged]**", "unchanged"),
        ("It greets\n   as before (unchanged)", "unchanged"),
        ("It greets (unchanged):\n   - Ada", "unchanged"),
        ("It looks right _(by eye)_", "by eye"),
        ("It looks right (**by eye**: a screenshot).", "by eye"),
        ("It looks the same (unchanged) (by eye)", "by eye"),
        ("It leaves the file unchanged.", "new"),
        ("It keeps the name (unchanged) and adds a title.", "new"),
        ("A second run prints `(unchanged)`.", "new"),
        ("A file with no edits is listed as (unchanged).", "new"),
        ("The line ends in `(unchanged)`", "new"),
        ("The greeting stays as it is (unchanged)", "unchanged"),
        ("It looks\nright (by eye)", "by eye"),
        ("It greets:\n   - Ada, newly\n   - Bob (unchanged)", "new"),
    ],
)
def test_the_ending_says_how_a_criterion_is_shown(criterion, kind):
    assert [each.kind for each in read_spec(f"## Acceptance criteria\n1. {criterion}\n").criteria] == [kind]


@pytest.mark.parametrize(
    ("listed", "names"),
    [
        ("None. `test_a` stays.", []),
        ("<!-- `test_a` -->", []),
        ("- `test_a`: it now gives `2`\n- `t.py::test_b[x]` (see `test_c`)", ["test_a", "t.py::test_b[x]"]),
        ("`test_a` and `test_b`, because `test_c` replaces them.", ["test_a", "test_b"]),
        ("- test_a, TestB — the text changes", ["test_a", "TestB"]),
        ('- "greets by name"', ["greets by name"]),
        ("- `test_a` in `tests/t.py`\n  - it expects `old`", ["test_a"]),
        ("- `tests/t.py`:\n  - `test_a`\n- `tests/u.py`", ["test_a", "tests/u.py"]),
        ("| Test | Why |\n|---|---|\n| `test_a` | gives `2` |", ["test_a"]),
    ],
)
def test_only_the_tests_that_are_named_may_change(listed, names):
    asked = read_spec(f"## Acceptance criteria\n1. {FIRST}\n\n## Tests that may change\n{listed}\n\n## Notes\n`x`")
    assert asked.tests_that_may_change == names
    assert len(asked.criteria) == 1


@pytest.mark.parametrize(
    "answers",
    [
        "1. Met: `test_a`\n2. Met: `test_b`\n\n## Findings\n1. minor: `x`",
        "## Criteria\n2. Met: `test_b`\n1. Met: `test_a`\n\nI ran `pytest`:\n- all `green`",
        "## Criteria\n1. Met\n   - `test_a`\n2. Met\n- Tests: `test_b`",
        "## Criteria\n1. Met\n\nTests: `test_a`\n\n2. Met\n\nTests: `test_b`",
        "## Criterion 1: met\n- `test_a`\n\n## Criterion 2: met\nShown by `test_b`.",
        "| Criterion | Met? | Tests |\n|---|---|---|\n| 1. Exits | yes | `test_a` |\n| 2. Greets | yes | `test_b` |",
    ],
)
def test_an_answer_names_its_tests_anywhere_within_it(answers):
    assert named_for_criteria(f"# Verdict on it\n\n{answers}\n\nVerdict: pass\n") == {1: ["test_a"], 2: ["test_b"]}


def test_one_answer_may_be_for_several_criteria():
    assert named_for_criteria("1-2. Met: `a`\n3, 5. Met: `b`\n4. Not met") == {
        1: ["a"],
        2: ["a"],
        3: ["b"],
        5: ["b"],
        4: [],
    }


@pytest.mark.parametrize(
    "name",
    [
        "test_fails_when_missing",
        "TestBlocking/fail",
        "exits when the quota is not met",
        "fails",
        "rejects > unmet peers",
    ],
)
def test_the_name_of_a_test_says_nothing_against_a_pass(name):
    for answer in (f"1. Met: `{name}`", f"1. Met\n   - `{name}`", f"### 1. Exits\nMet.\n\nTests: `{name}`"):
        assert read_verdict(f"## Acceptance criteria\n{answer}\n\n## Verdict\nVerdict: pass\n", "V.md") == "pass"
