"""Whatever a harness sends, the hook gives a verdict, and never lets a forbidden write through."""

import json
import random

from hypothesis import given, settings
from hypothesis import strategies as st

from gitflow_agent.guard.calls import HookCall
from gitflow_agent.harnesses import harness_named
from gitflow_agent.hooks.harness import respond
from tests.hooks.calls import HARNESSES, patch, payload, writing

JUNK = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters(codec=None), max_size=12),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=5), inner, max_size=3),
    max_leaves=6,
)


def verdict(harness, content, event="before"):
    call = HookCall(harness_named(harness), event)
    text = respond(call, content, [])
    printed = call.answer(text)
    assert printed.isascii() and len(printed) < 30_000 and (not printed or json.loads(printed))
    return text


def test_junk_in_any_field_never_allows_a_write(repo, monkeypatch, long):
    monkeypatch.chdir(repo.path)

    @settings(max_examples=3000 if long else 200)
    @given(st.sampled_from(HARNESSES), st.data())
    def check(harness, data):
        sent = writing(harness, repo, repo.path / "src/app.py")
        arguments = sent.get("tool_input") or sent.get("toolArgs") or sent["output"]["args"]
        # Another name is another tool, and another path another file; everything else may be anything.
        free = [key for key in sent if key not in ("tool_name", "toolName", "input")]
        for key in data.draw(st.lists(st.sampled_from([*free, "edits", "paths", "timestamp", "source"]), max_size=2)):
            (sent if key in sent else arguments)[key] = data.draw(JUNK)
        assert "git automaton" in verdict(harness, json.dumps(sent).encode())

    check()


def test_damaged_bytes_never_allow_a_write(repo, monkeypatch, long):
    monkeypatch.chdir(repo.path)
    chance = random.Random(4)
    for _ in range(3000 if long else 200):
        harness = chance.choice(HARNESSES)
        content = json.dumps(writing(harness, repo, "src/app.py")).encode()
        at = chance.randrange(len(content))
        damaged = chance.choice(
            [content[:at], content[at + 1 :], content + content, content[:at] + chance.randbytes(9)]
        )
        assert verdict(harness, damaged)
        assert verdict(harness, damaged, chance.choice(["after", "stop", "compact"])) == ""


def test_a_forbidden_file_is_found_anywhere_in_a_patch(repo, monkeypatch, long):
    repo.approved("Add login", "--scope", "src/")
    monkeypatch.chdir(repo.path)
    filler = st.lists(
        st.sampled_from(["*** Add File: src/a.py", "*** End Patch", "@@", "*** ", ""]) | st.text(max_size=9)
    )
    spaces = st.text(" \t\r\u00a0\u2003", max_size=2)
    verbs = st.sampled_from(["Add File", "Update File", "Delete File", "Move to"])
    paths = st.sampled_from(["README.md", "src/../README.md", f"{repo}/README.md", "./README.md", "src/../.git/config"])

    @settings(max_examples=2000 if long else 100)
    @given(filler, spaces, verbs, spaces, paths, spaces, filler)
    def check(above, indent, verb, gap, path, end, below):
        text = patch(*above, f"{indent}*** {verb}:{gap}{path}{end}", *below)
        assert "may not change" in verdict(
            "codex", json.dumps(payload("codex", repo, "apply_patch", {"command": text})).encode()
        )

    check()


def test_a_patch_of_too_many_files_is_refused(repo, monkeypatch):
    repo.approved()
    monkeypatch.chdir(repo.path)
    for count, expected in ((1000, False), (1001, True)):
        text = patch(*(f"*** Add File: src/{number}.py" for number in range(count)))
        said = verdict("codex", json.dumps(payload("codex", repo, "apply_patch", {"command": text})).encode())
        assert ("more than 1000 files" in said) == bool(said) == expected
