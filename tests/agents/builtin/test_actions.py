import json

from hypothesis import strategies as st

from gitflow_agent.agents.builtin.actions import TOOLS, Action, as_text, parse_text, without_thoughts
from tests.agents.builtin.fuzzing import fuzz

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
