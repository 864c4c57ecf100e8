"""Merge, squash and rebase: their commits and messages, and that everybody recognises them."""

import pytest

from gitflow_agent.trunk.message_style import are_conventional, conventional_subject
from tests.loop.agents import Script, approved
from tests.sandbox import UNHOOKED
from tests.tasks.test_subtasks import planned, undivided  # noqa: F401

GRACE = {"GIT_AUTHOR_NAME": "Grace", "GIT_AUTHOR_EMAIL": "grace@example.com", "GIT_AUTHOR_DATE": "@1000000000 +0230"}


def commit_as_grace(repo, files, message):
    repo.write(files)
    repo.git("add", *files)
    repo.git("commit", "-qsm", message, env=GRACE)


def trailers(repo, key, *revisions):
    return repo.git("log", f"--format=%(trailers:key={key},valueonly,separator=%x2C)", *revisions).split("\n")


@pytest.mark.usefixtures("only_when_long")
def test_a_rebase_keeps_authors_dates_and_messages_across_a_merge_from_the_trunk(repo):
    other = repo.completed({"shared": "theirs\n"}, "Other")
    task = repo.approved()
    commit_as_grace(repo, {"shared": "ours\n"}, "Share\n\nFor a reason.")
    repo.auto("land", other, "--squash")
    repo.git("merge", "main", code=1)
    repo.commit({"shared": "both\n"}, "Merge")
    repo.commit({"b": "1\n"}, "Unhooked", hooks=False)
    repo.finish({})
    tree, before = repo.head("HEAD^{tree}"), repo.head("main")
    repo.auto("land", "--rebase")
    assert repo.head("main^{tree}") == tree
    assert repo.git("log", "--format=%an %s", f"{before}..").split("\n") == ["Ada Unhooked", "Grace Share"]
    assert repo.git("log", "-1", "--date=raw", "--format=%ad %b", "HEAD^").startswith("1000000000 +0230 For a reason.")
    assert trailers(repo, "Automaton-Task", f"{before}..") == [task, task]
    landing = repo.head()
    repo.git("reset", "--hard", before)
    assert [each["kind"] for each in repo.json("audit", code=1)] == ["lost_landing"]
    repo.auto("land", task, "--rebase")
    repo.git("reset", "--hard", "HEAD^")
    repo.auto("land", task)
    assert repo.head() == landing
    assert "Ran true" in repo.auto("evidence", task).stdout


def test_a_squash_keeps_credit_bears_the_signed_title_and_takes_no_forged_trailer(repo):
    task = repo.approved()
    repo.commit({"a": "1\n"}, "Begin\n\n  Automaton-Task: forged-123456", hooks=False)
    commit_as_grace(repo, {"b": "1\n"}, "Go on")
    repo.auto("edit", "--title", "Something else")
    repo.finish({})
    repo.write({".automaton/config.toml": '[land]\nmethod = "squash"\n'})
    repo.auto("land")
    assert repo.git("log", "--format=%an %s").split("\n") == ["Ada Add greeting", "Ada Start"]
    assert trailers(repo, "Co-authored-by", "-1") == ["Grace <grace@example.com>"]
    assert trailers(repo, "Signed-off-by", "-1") == ["Ada <ada@example.com>"]
    assert trailers(repo, "Automaton-Task", "-1") == [task]
    assert ">   Automaton-Task: forged" in repo.git("log", "-1", "--format=%b")


def test_the_projects_hook_has_its_say_on_the_message(sandbox):
    repo = sandbox.repo()
    hook = repo.path / ".git/hooks/commit-msg"
    repo.init()
    task = repo.completed({"a": "1\n"})
    repo.approved("Be elsewhere")
    # With a git that reads hooks from its config, ours have not taken its place.
    kept = repo.path / ".git/automaton-hooks" / hook.name if hook.exists() else hook
    kept.write_text('#!/bin/sh\ngrep -q "^feat: " "$1" || { echo no type; exit 1; }\nprintf "\\nSeen: yes\\n" >>"$1"\n')
    kept.chmod(0o755)
    refusal = repo.refused("land", task, "-m", "Greet")
    assert refusal["error"] == "bad_message" and "no type" in refusal["message"]
    repo.auto("land", task)
    assert repo.git("log", "-1", "--format=%s", "main") == "feat: add greeting"
    assert trailers(repo, "Seen", "-1", "main") == ["yes"]
    assert trailers(repo, "Automaton-Task", "-1", "main") == [task]


@pytest.mark.parametrize(
    ("title", "messages", "expected"),
    [
        ("Add greeting", ["Change"], "feat: add greeting"),
        ("Fix the crash.", [], "fix: fix the crash"),
        ("README is wrong", ["test: pin it", "fix(docs)!: mend"], "fix(docs)!: README is wrong"),
        ("perf: be quick", ["feat: x"], "perf: be quick"),
    ],
)
def test_a_title_takes_the_form_of_conventional_commits(title, messages, expected):
    recent = ["fix: a", "Merge pull request #1", "Merge branch 'b'", "feat(x): b", "1.0.0"]
    assert are_conventional(recent) and not are_conventional(["fix: a", "docs: b", "One", "Two"])
    assert conventional_subject(title, "standard", messages, recent) == expected


def test_several_tasks_land_in_order_with_one_run_of_the_checks_and_a_conflict_stops_no_other(sandbox):
    runs = sandbox.folder / "runs"
    repo = sandbox.repo().init("--check", f"echo >>{runs}")
    files = [{"a": "1\n"}, {"b": "1\n"}, {"b": "2\n"}]
    later, first, clashing = (repo.completed(each, f"Task {n}") for n, each in enumerate(files))
    repo.auto("edit", later, "--after", first)
    second = repo.completed({"c": "1\n"}, "Second")
    runs.write_text("")
    outcomes = repo.json("land", first, second, clashing, "--squash", code=1)
    assert [(each["phase"], each.get("error")) for each in outcomes] == [("landed", None)] * 2 + [
        ("complete", "conflict")
    ]
    assert runs.read_text() == "\n"
    assert [each["id"] for each in repo.json("land", "--all", code=1) if each["phase"] == "landed"] == [later]


@pytest.mark.usefixtures("only_when_long")
def test_of_two_tasks_that_fail_together_one_lands(sandbox):
    repo = sandbox.repo().init("--check", "! { test -f a && test -f b; }")
    first, second = (repo.completed({name: "1\n"}, name) for name in "ab")
    outcomes = repo.json("land", first, second, code=1)
    assert [each["phase"] for each in outcomes] == ["landed", "complete"]
    assert f"`git automaton reopen {second}" in outcomes[1]["hint"]


@pytest.mark.parametrize("method", ["--merge", "--squash", "--rebase"])
@pytest.mark.usefixtures("only_when_long")
def test_each_method_signs_and_passes_the_gate_everywhere(sandbox, repo, remote, method):
    repo.guard(remote)
    other = repo.completed({"other": "1\n"}, "Other")
    task = repo.approved()
    repo.commit({"a": "1\n"})
    repo.finish({"b": "1\n"})
    before = repo.head("main")
    for key, value in {"gpg.format": "ssh", "user.signingkey": sandbox.key("git"), "commit.gpgsign": "true"}.items():
        repo.git("config", key, value)
    repo.auto("land", other, task, method)
    for commit in repo.git("rev-list", "--first-parent", f"{before}..main").split():
        assert "\ngpgsig " in repo.git("cat-file", "commit", commit)
    repo.git("push")
    fresh = sandbox.clone(remote, "fresh", "--no-local")
    assert fresh.json("verify", f"{before}..main", "--run-checks")["evidence"] == [other, task]
    assert fresh.json("audit") == []


@pytest.mark.usefixtures("only_when_long")
@pytest.mark.parametrize(("method", "commits"), [("--squash", 1), ("--rebase", 2)])
def test_subtasks_land_with_their_parent_and_can_be_asked_about_afterwards(repo, planned, method, commits):  # noqa: F811
    parent, *subtasks = planned
    before = repo.head("main")
    for subtask, name in zip(subtasks, ("model", "view"), strict=True):
        repo.auto("start", subtask)
        repo.finish({f"src/{name}.py": "1\n"})
        repo.auto("land", "--merge" if name == "model" else method)
    repo.finish({})
    repo.auto("land", method)
    assert [parent in names for names in trailers(repo, "Automaton-Task", f"{before}..")] == [True] * commits
    assert repo.git("branch", "--format=%(refname:short)") == "main"
    repo.git("reflog", "expire", "--expire=now", "--all")
    repo.git("gc", "-q", "--prune=now")
    for task in (parent, subtasks[0]):
        assert "src/model.py" in repo.auto("diff", task).stdout
        for command in ("evidence", "review", "show", "land"):
            repo.auto(command, task)
    assert parent in repo.auto("why", "src/model.py:1").stdout
    assert repo.json("audit") == []


@pytest.mark.usefixtures("only_when_long")
def test_a_loop_lands_as_the_settings_say(sandbox, repo):
    task = approved(repo, "First")
    repo.write({".automaton/config.toml": '[land]\nmethod = "squash"\nmessage = "{type}: {title} [{task}]"\n'})
    assert Script(sandbox).run(repo, "--continuous", "--land")["outcome"] == "complete"
    assert repo.git("log", "--format=%s", "main").split("\n") == [f"feat: First [{task}]", "Start"]
    assert repo.git("branch", "--format=%(refname:short)") == "main"


def test_the_gate_names_the_range_that_one_approval_covers(repo, remote):
    repo.commit({"a": "1\n"}, hooks=False)
    repo.commit({"b": "1\n"}, hooks=False)
    repo.git(*UNHOOKED, "revert", "--no-edit", "HEAD")
    refusal = repo.refused("verify", "origin/main..main")
    assert "a revert is a new change" in refusal["message"]
    assert f"--change {repo.head('origin/main')[:12]}..{repo.head()[:12]}`" in refusal["hint"]


@pytest.mark.usefixtures("only_when_long")
def test_audit_fetches_the_events_that_fetched_code_names(sandbox, repo, remote):
    other = sandbox.clone(remote, "other")
    repo.completed({"a": "1\n"})
    repo.auto("sync")
    repo.auto("land")
    repo.git("push")
    other.git("fetch")
    other.git("remote", "set-url", "origin", sandbox.folder / "nowhere")
    assert [each["kind"] for each in other.json("audit", code=1)] == ["out_of_date"]
    other.git("remote", "set-url", "origin", remote)
    assert other.json("audit") == []


def test_no_commit_of_a_rebase_has_what_the_task_was_not_allowed_and_took_back(repo):
    repo.approved("Greet", "--scope", "src/", "--scope", "*.yml")
    forbidden = ["elsewhere", ".github/workflows/gate.yml"]
    repo.commit(dict.fromkeys([*forbidden, "src/a"], "1\n"), hooks=False)
    repo.commit({**dict.fromkeys(forbidden), "src/a": "2\n"}, hooks=False)
    repo.finish({})
    before = repo.head("main")
    repo.auto("land", "--rebase")
    assert repo.git("log", "--format=", "--name-only", f"{before}..main").split() == ["src/a", "src/a"]
    assert repo.json("why", "src/a:1")["approved_by"] == ["Ada"]
    repo.git("switch", "-q", "--detach", "main^")
    assert repo.json("why", "src/a:1")["approved_by"] == []
