import contextlib
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gitflow_agent.agents.builtin.actions import TOOLS, Action, as_text, parse_text, without_thoughts
from gitflow_agent.agents.builtin.errors import Mistake
from gitflow_agent.agents.builtin.patches import apply_hunks, parse_patch, replace_once
from gitflow_agent.git.diffs import compare

HEAD = "--- a/f\n+++ b/f\n"
LINES = st.lists(
    st.sampled_from(["a", "b", "c", "", " ", "-- x", "++ y", "@@", "\\", "diff z", "```", "é\f\u2028"]), max_size=25
)
FILES = st.builds(lambda lines, end: "\n".join(lines) + end, LINES, st.sampled_from(["", "\n"]))
DIFF_PIECES = [
    HEAD,
    "--- /dev/null\n",
    "+++ /dev/null\n",
    "@@\n",
    "@@ -2,0 +1 @@\n",
    "@@ -99 @@\n",
    "-a\n",
    "+b\n",
    " a\n",
    " b\n",
    "\n",
    "\\ No\n",
    "x",
    "\r",
]
TAG_PIECES = [
    *(f"<{end}{name}>" for name in ("edit", "path", "old", "new", "run", "finish") for end in ("", "/")),
    "\n",
    "x",
    "<tool_call>",
    '{"name": "run", "arguments": ',
    '{"command": 1}',
    "}",
    "\ud800",
]


def fuzz(long, *strategies):
    return lambda test: settings(max_examples=10_000 if long else 250)(given(*strategies)(test))()


def patched(text, diff):
    return apply_hunks(text, parse_patch(diff)[0].hunks, "f")


def test_any_diff_of_gits_gives_the_new_file(long):
    @fuzz(long, FILES, FILES)
    def check(old, new):
        if old != new:
            diff = HEAD + compare(old.encode(), new.encode())[2]
            assert patched(old, diff) == new
            if "\n" in old:
                assert patched(old.replace("\n", "\r\n"), diff) == new.replace("\n", "\r\n")


def test_a_garbled_diff_applies_or_is_a_mistake(long):
    @fuzz(long, st.lists(st.sampled_from(DIFF_PIECES), max_size=12))
    def check(pieces):
        with contextlib.suppress(Mistake):
            assert "untouched\n" in patched("a\nb\nuntouched\na\n", HEAD + "@@\n" + "".join(pieces))


@pytest.mark.parametrize(
    "diff",
    [
        HEAD + "@@ -40,9 +40,1 @@\n two\n\n-three\n+3\n",
        "```diff\ndiff --git a/f b/f\nindex 1..2\n" + HEAD + "@@ ... @@\n-three\n+3\n\n```\n",
        "Here it is:\r\n--- f\t2020-01-01\r\n+++ f\r\n@@\r\n-three\r\n+3",
    ],
)
def test_diffs_as_models_write_them(diff):
    assert parse_patch(diff)[0].new == "f"
    assert patched("one\ntwo\n\nthree\n", diff) == "one\ntwo\n\n3\n"


@pytest.mark.parametrize(
    ("hunks", "cause"),
    [
        ("@@\n-a\n+c\n", "several places"),
        ("@@\n+c\n", "unchanged lines"),
        ("@@\n-b\n@@\n-b\n", "overlap"),
        ("@@\nb\n", "line 4"),
    ],
)
def test_a_diff_is_never_guessed_at(hunks, cause):
    with pytest.raises(Mistake, match=cause):
        patched("a\nb\na\n", HEAD + hunks)


def test_an_edit_is_ambiguous_where_its_matches_overlap():
    with pytest.raises(Mistake, match="more than once"):
        replace_once("aaa", "aa", "b", "f")
    assert replace_once("a\r\nb\r\n", "\nb", "\nc", "f") == "a\r\nc\r\n"


def test_any_code_survives_the_text_protocol(long):
    code = st.lists(
        st.sampled_from(["\n", " ", "a", "<", "&amp;", "</new> x", "</old>;", "<run>", "</edit>", "\\", '"'])
    )

    @fuzz(long, code, code)
    def check(old, new):
        actions = [
            Action("edit", {"path": "f", "old": "".join(old), "new": "".join(new)}),
            Action("run", {"command": "ls"}),
        ]
        assert parse_text("Let me see.\n```xml\n" + "\n".join(map(as_text, actions)) + "\n```") == actions


def test_garbled_text_gives_only_whole_actions_or_faults(long):
    @fuzz(long, st.lists(st.sampled_from(TAG_PIECES), max_size=20))
    def check(pieces):
        for action in parse_text("".join(pieces)):
            assert action.fault or set(TOOLS[action.tool].required) <= action.arguments.keys()
            json.dumps(action, ensure_ascii=False).encode()


def test_text_as_models_write_it():
    ls = [Action("run", {"command": "ls"})]
    call = '{"name": "run", "arguments": {"command": "ls"}}'
    for text in ("<run>ls</run>", call, f"```json\n{call}\n```", f"First:\n<tool_call>\n{call}\n</tool_call>"):
        assert parse_text(text) == ls
    assert parse_text(without_thoughts("<think>\n<run>rm x</run>\n</think>\n<run>ls</run>")) == ls
    assert parse_text(f"I could use <run>ls</run> or {call}.") == []
    assert parse_text("<edit>\n<path>f</path>\n<new>\nhalf")[0].fault
    assert parse_text("<run>\n<cmd>ls</cmd>\n</run>")[0].fault
