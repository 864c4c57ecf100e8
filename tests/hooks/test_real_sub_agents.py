"""The real harnesses tell a sub-agent from its parent as their files say. Only the model is scripted."""

import pytest

from gitflow_agent.rules.authorship import authorship
from tests.harness_programs import Harness
from tests.model_server import use

PROMPT = "Review the change, as a CHILD."


def spawning(harness, fork):
    task = {"description": "Review", "prompt": PROMPT}
    if harness.name == "codex":
        wait = "for n in $(seq 100); do [ -e .automaton/tasks/ended ] && break; sleep 0.2; done"
        return [use("multi_agent_v1.spawn_agent", message=PROMPT, fork_context=fork), harness.shell(wait)]
    if harness.name == "claude" and fork:
        wait = "until [ -e .automaton/tasks/ended ]; do sleep 0.2; done"
        return [use("Agent", **task, subagent_type="fork"), harness.shell(wait)]
    return [
        {
            "claude": use("Agent", **task, subagent_type="general-purpose", run_in_background=False),
            "gemini": use("invoke_agent", agent_name="generalist", prompt=PROMPT),
            "opencode": use("task", **task, subagent_type="general"),
            "copilot": use("task", **task, agent_type="general-purpose", name="review", mode="sync"),
        }[harness.name]
    ]


@pytest.mark.parametrize(
    ("name", "connected", "writer"),
    [
        *((name, name, "sub-agent") for name in ("claude", "codex", "gemini", "opencode", "copilot")),
        *((name, name, "parent") for name in ("claude", "codex", "gemini", "opencode", "copilot")),
        ("copilot", "claude", "sub-agent"),
        ("claude", "claude", "fork"),
        ("codex", "codex", "fork"),
    ],
)
def test_who_wrote_the_verdict(repo, server, name, connected, writer, long):
    if not long:
        pytest.skip("needs --long")
    harness = Harness(name, repo.sandbox, server)
    repo.auto("connect", connected)
    task = repo.approved()
    verdict = f".automaton/tasks/{task}/VERDICT.md"
    parent = [
        harness.write(repo.path / "NOTES.md", "Hello.\n"),
        harness.shell("git add NOTES.md && git commit -qm Greet && git automaton advance"),
        *spawning(harness, writer == "fork"),
        *([harness.shell(f"echo >> {verdict}")] if writer == "parent" else []),
        harness.shell("git automaton advance"),
    ]
    child = [
        harness.shell("git automaton brief --reviewer"),
        harness.shell(f"echo 'Verdict: pass' > {verdict}"),
        harness.shell("touch .automaton/tasks/ended"),
    ]
    to_child = []

    def model(request):
        said = [each for key in ("messages", "contents", "input") for each in request.body.get(key, [])]
        prompts = [str(each) for each in said if each.get("role") == "user" and "functionResponse" not in str(each)]
        is_child = any(PROMPT in prompt for prompt in prompts)
        if is_child:
            to_child.append(request.text)
        script = child if is_child else parent
        return script.pop(0) if script else None

    server.play(model)
    harness.run(repo, "Add a greeting", *(["--add-dir", repo.path / ".git"] if name == "codex" else []))

    state = repo.ledger().state
    (author,), (review,) = authorship(state, state.task(task))
    assert review.independence == ("independent" if writer == "sub-agent" else "author")
    assert (author.harness, bool(author.model)) == (name, name != "copilot")
    assert "You are the reviewer" in to_child[-1] and "needs no person yet" not in to_child[-1]
    assert any("start" in each.text and f"brief {task} --reviewer" in each.text for each in server.requests)


@pytest.mark.parametrize(
    ("name", "options", "expected"),
    [
        ("claude", "--continue", "author"),
        ("claude", "--continue --fork-session", "not shown"),
        ("claude", "", "independent"),
        ("gemini", "--resume latest", "author"),
        ("gemini", "", "independent"),
        ("opencode", "--continue", "author"),
        ("opencode", "--continue --fork", "not shown"),
        ("opencode", "", "independent"),
        ("copilot", "--continue", "author"),
        ("codex", "resume --last -", "author"),
    ],
)
def test_a_second_run_is_another_context_unless_it_inherits_the_first(repo, server, name, options, expected, long):
    if not long:
        pytest.skip("needs --long")
    harness = Harness(name, repo.sandbox, server)
    repo.auto("connect", name)
    task = repo.approved()
    server.play([harness.write(repo.path / "NOTES.md", "Hello.\n")])
    harness.run(repo, "Add a greeting")
    repo.commit({"NOTES.md": "Hello.\n"})
    verdict = repo.json("advance")["artifact"]
    server.play([harness.shell(f"echo 'Verdict: pass' > {verdict}")])

    harness.run(repo, "Review it", *options.split())

    repo.auto("advance", code=None)
    state = repo.ledger().state
    assert [review.independence for review in authorship(state, state.task(task)).reviews] == [expected]
