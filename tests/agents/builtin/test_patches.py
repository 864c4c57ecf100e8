import contextlib

import pytest
from hypothesis import strategies as st

from gitflow_agent.agents.builtin.errors import Mistake
from gitflow_agent.agents.builtin.patches import apply_hunks, parse_patch, replace_once
from gitflow_agent.git.diffs import compare
from tests.agents.builtin.fuzzing import fuzz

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
