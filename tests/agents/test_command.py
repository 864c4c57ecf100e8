import os
from threading import Thread

import pytest

from gitflow_agent.agents.child import KEPT_BYTES, TRANSCRIPT
from gitflow_agent.agents.models.prices import priced
from gitflow_agent.agents.protocol import Usage
from gitflow_agent.agents.registry import make_agent
from gitflow_agent.agents.replies import Reply, read_reply
from gitflow_agent.rules.errors import Refusal
from gitflow_agent.settings import load_settings
from tests.system.waiting import family, survivors, wait_until


def agent(command):
    return make_agent(None, command, {})


def answering(make_call, content, then=""):
    call = make_call()
    (call.worktree / "answer").write_bytes(content.encode() if isinstance(content, str) else content)
    return agent(f'cp answer "$AUTOMATON_RESULT"; {then}').run(call)


def test_a_long_prompt_arrives_intact_whatever_the_locale(sandbox, make_call):
    sandbox.setenv(LC_ALL="C", PYTHONIOENCODING="cp1252")
    call = make_call(prompt="🚀 naïve $(touch ran) `x` %s\r\n" * 10_000)
    result = agent("cat >prompt; echo 🚀").run(call)
    assert (call.worktree / "prompt").read_bytes() == call.prompt.encode() and len(call.prompt.encode()) > 300_000
    assert (result.outcome, result.text, result.usage) == ("finished", "🚀", ())
    assert agent("true").run(call).outcome == "finished"


def test_the_variables(sandbox, make_call):
    sandbox.setenv(GIT_DIR="/elsewhere", SSH_AUTH_SOCK="/elsewhere", AUTOMATON_ARTIFACT="stale", PWD="/elsewhere")
    command = 'echo "$AUTOMATON_TASK,$AUTOMATON_PHASE,$AUTOMATON_ROLE,$AUTOMATON_ARTIFACT,$GIT_DIR$SSH_AUTH_SOCK,$PWD"'
    work = sandbox.folder / "work"
    assert agent(command).run(make_call()).text == f"greet-7f3a9c,implement,implement,,,{work}"
    call = make_call(role="verify", phase="spec", artifact=work / "SPEC.md")
    assert agent(command).run(call).text == f"greet-7f3a9c,spec,verify,{work}/SPEC.md,,{work}"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_result_file(make_call, encoding):
    content = (
        '{"cost_usd": 0.25, "input_tokens": 10, "output_tokens": 2.0, "score": 1,\r\n"next_hint": "é", "other": 1}'
    )
    result = answering(make_call, content.encode(encoding))
    assert result.usage == (Usage("", 10, 2, 0, 0.25),)
    assert (result.outcome, result.score, result.next_hint, result.question) == ("finished", 1, "é", None)


@pytest.mark.parametrize("cost", ["-1", "NaN", "Infinity", "1e999", '"0.1"', "true", "[]"])
def test_an_unsound_cost_fails_the_attempt_and_is_unknown(make_call, cost):
    result = answering(make_call, f'{{"cost_usd": {cost}, "input_tokens": 7, "score": 1}}')
    assert (result.outcome, result.score, result.usage) == ("failed", None, (Usage("", 7, 0, 0, None),))
    assert "`cost_usd`" in result.detail


@pytest.mark.parametrize(
    "content",
    [b"\xff\x00junk", "{", "[1]", '{"score": 8}', '{"input_tokens": -5}', '{"question": 1}', "[" * 10**5, " " * 2**21],
    ids=lambda content: repr(content[:20]),
)
def test_junk_fails_the_attempt(make_call, content):
    result = answering(make_call, content)
    assert (result.outcome, result.usage, result.score) == ("failed", (), None) and result.detail


def test_a_result_file_that_would_block_is_not_read(make_call):
    assert agent('mkfifo "$AUTOMATON_RESULT"').run(make_call()).usage == ()


def test_an_agent_that_dies_keeps_its_cost_and_question(make_call):
    result = answering(make_call, '{"cost_usd": 0.5, "question": "Which?"}', "echo out of memory >&2; kill -KILL $$")
    assert (result.outcome, result.usage[0].cost_usd, result.question) == ("failed", 0.5, "Which?")
    assert not result.usage_is_whole and result.detail == "the agent exited with code 137: out of memory"


def test_output_is_never_taken_for_an_answer(make_call):
    result = agent("cat").run(make_call(prompt='429 rate limit\n{"question": "Why?", "score": 1}'))
    assert (result.outcome, result.question, result.score) == ("finished", None, None)


def test_a_flood_is_ended_and_its_transcript_bounded(make_call):
    call = make_call()
    result = agent(f"echo first; {family()} yes").run(call)
    transcript = (call.folder / TRANSCRIPT).read_bytes()
    assert result.outcome == "failed" and "printed more than" in result.detail and not survivors(call.worktree)
    assert transcript.startswith(b"first\n") and b"bytes left out" in transcript
    assert len(transcript) < 2 * KEPT_BYTES + 100


def test_a_hang_is_ended(make_call):
    result = agent("sleep 300").run(make_call(seconds=0.2))
    assert (result.outcome, result.usage_is_whole) == ("timed_out", False)


def test_a_stop_keeps_the_work(make_call):
    call = make_call()
    Thread(target=lambda: (wait_until((call.worktree / "ready").exists), call.stop.set())).start()
    assert agent(f"{family()} wait").run(call).outcome == "interrupted"
    assert not survivors(call.worktree)


@pytest.mark.parametrize("command", ["no-such-agent --fast", "./missing.sh", "echo 'unclosed"])
def test_a_command_that_cannot_start_is_refused(sandbox, command):
    with pytest.raises(Refusal, match="cannot start"):
        agent(command).check(sandbox.folder, os.environ)


@pytest.mark.parametrize(
    "command", ["touch ran", "A=1 touch ran", "if :; then touch ran; fi", "f () { touch ran; }; f"]
)
def test_the_check_runs_nothing_and_names_the_key(sandbox, command):
    readiness = agent(command).check(sandbox.folder, {**os.environ, "ACME_API_KEY": "value"})
    assert readiness.key_variable == "ACME_API_KEY" and not (sandbox.folder / "ran").exists()


@pytest.mark.parametrize(("name", "hint"), [("cladue", "did you mean `claude`"), (None, "--agent NAME")])
def test_a_wrong_name_is_a_usage_error(sandbox, name, hint):
    with pytest.raises(Refusal) as refusal:
        make_agent(name, "", load_settings(None))
    assert refusal.value.exit_code == 2 and hint in refusal.value.hint


@pytest.mark.parametrize(
    ("message", "reply"),
    [
        ('Fine.\n{"score": 0.9, "next_hint": "use {braces}"}', Reply(0.9, "use {braces}")),
        ('```json\r\n{\r\n "question": "Which\nport?"\r\n}\r\n```\n', Reply(question="Which\nport?")),
        ('It prints {"score": 1}. Mine: {"score": 0, "parts": {"score": 1}}', Reply(0)),
        ('The file holds {"score": 1} and I cannot judge it.', Reply()),
        ('{"cost_usd": 0, "question": " "}', Reply()),
        ('{"a":' * 5000 + "}", Reply()),
    ],
    ids=range(6),
)
def test_the_last_message_is_read_only_at_its_end(message, reply):
    assert read_reply(None, message) == reply


def test_prices():
    assert priced("claude-sonnet-4-6", 4800, 300, 1200) == Usage("claude-sonnet-4-6", 4800, 300, 1200, 0.01926)
    assert priced("claude-sonnet-4-6", 1000, 0, cache_write=1000).cost_usd == 0.00375
    assert priced("anthropic/claude-sonnet-4-6", 1000, 0).cost_usd == 0.003
    assert [priced(name, 1000, 10).cost_usd for name in ("my-own-model", "", "local/x")] == [None] * 3
