"""Ordinary git stays ordinary under the commit hooks, and the trailers are right."""

import subprocess
import sys

import pytest

from gitflow_agent.guard.messages import CommitMessage
from tests.install.hook_kit import work_tree, write_hook
from tests.sandbox import PROJECT


def trailers(repo, commit="HEAD"):
    return repo.git("log", "-1", "--format=%(trailers:key=Automaton-Task,valueonly)", commit).split()


def editor(repo, script):
    """The environment for an editor that runs `script` on the message, `$1`."""
    write_hook(repo.sandbox.folder / "editor", script)
    return {"GIT_EDITOR": str(repo.sandbox.folder / "editor")}


def unguarded(repo, files, message="Elsewhere"):
    """A commit that arrived from somebody else."""
    repo.write(files)
    repo.git("add", "--all", "--", *files)
    repo.git("update-ref", "HEAD", repo.git("commit-tree", "-p", "HEAD", "-m", message, repo.git("write-tree")))
    return repo.head()


@pytest.fixture(params=["system git", "newest git"])
def either(request, sandbox):
    if request.param == "newest git":
        sandbox.use_newest_git()
        return sandbox.repo("repo", "--ref-format=reftable").init()
    return sandbox.repo().init()


def test_every_way_of_committing_is_judged_on_what_it_commits(either):
    repo, task = either, either.approved("Edit", "--scope", "src/")
    repo.write({"README.md": "no\n", "src/app.py": "yes\n"})
    for words in (["-a"], ["-a", "--no-verify"], ["-an", "--amend"], ["README.md"], ["--include", "README.md"]):
        assert "README.md may not change" in repo.run("git", "commit", "-mx", *words, code=1).stderr
    repo.git("add", "README.md")
    assert "README.md may not change" in repo.run("git", "hook", "run", "pre-commit", code=1).stderr
    repo.git("commit", "-mx", "app.py", cwd="src")
    assert repo.git("show", "--name-only", "--format=") == "src/app.py" and trailers(repo) == [task]
    repo.git("commit", "-mx", cwd="src", code=1)
    repo.git("reset", "--hard")

    repo.commit({"src/日本語 ü\"'\n.py": "1\n"})
    assert "документ.md may not change" in repo.commit({"документ.md": "1\n"}, code=1).stderr
    repo.git("reset", "--hard")
    repo.git("mv", "README.md", "src/README.md")
    assert "README.md may not change" in repo.run("git", "commit", "-mx", code=1).stderr


def test_a_file_that_another_hook_stages_is_judged_too(repo):
    repo.approved("Edit", "--scope", "src/")
    write_hook(repo.path / ".git/hooks/pre-commit", "echo 1 >generated; git add generated")
    repo.auto("init")
    assert "generated may not change" in repo.commit({"src/a": "1\n"}, code=1).stderr


def test_a_branch_that_may_change_nothing_still_pulls_merges_stashes_and_bisects(either):
    repo, start = either, either.head()
    repo.git("switch", "-qc", "theirs")
    for number in range(3):
        unguarded(repo, {f"theirs-{number}": "1\n"})
    repo.git("switch", "-q", "main")
    unguarded(repo, {"ours": "1\n"})
    repo.git("pull", "--no-rebase", "--no-edit", ".", "theirs")
    repo.git("commit", "--amend", "-m", "Reworded")
    repo.git("commit", "--allow-empty", "-m", "Empty")
    repo.git("reset", "--hard", "HEAD~2")
    repo.git("pull", "--rebase", ".", "theirs")
    assert trailers(repo) == [] and (repo.path / "theirs-2").exists()
    repo.write({"ours": "2\n"})
    repo.git("stash")
    repo.git("bisect", "start", "HEAD", start)
    assert "first" in repo.git("bisect", "run", "test", "!", "-e", "theirs-1")
    repo.git("bisect", "reset")
    repo.git("stash", "pop")


def test_a_merge_may_resolve_its_conflicts_and_bring_nothing_else(repo):
    repo.git("switch", "-qc", "theirs")
    unguarded(repo, {"README.md": "theirs\n", "new": "1\n"})
    repo.git("switch", "-q", "main")
    unguarded(repo, {"README.md": "ours\n"})
    task = repo.new("Still in spec", "--start")
    repo.git("merge", "theirs", code=1)
    said = repo.commit({"README.md": "both\n", "smuggled": "1\n"}, code=1).stderr
    assert "error: smuggled may not change" in said
    repo.git("rm", "-qf", "smuggled")
    repo.git("merge", "--continue", env={"GIT_EDITOR": "true"})
    assert trailers(repo) == [task] and "Conflicts" not in repo.git("log", "-1", "--format=%B")


def test_a_rebase_replays_in_any_phase_but_its_folder_unlocks_no_branch(either):
    repo, task = either, either.approved()
    repo.commit({"README.md": "ours\n"})
    repo.commit({"b": "1\n"})
    repo.auto("advance")
    repo.git("switch", "-q", "main")
    unguarded(repo, {"README.md": "theirs\n"})
    repo.git("rebase", "main", f"task/{task}", code=1)
    repo.commit({"README.md": "both\n"})
    repo.git("rebase", "--continue")
    assert trailers(repo) == [task]

    repo.git("rebase", "--force-rebase", "--exec", "false", "main", code=1)
    repo.git("checkout", "-q", "main")
    assert "has no task" in repo.commit({"c": "1\n"}, code=1).stderr


def test_a_cherry_pick_is_judged_and_takes_this_branchs_trailer(repo):
    repo.git("switch", "-qc", "theirs")
    inside = unguarded(repo, {"src/a": "1\n"}, "Theirs\n\nAutomaton-Task: another-task")
    outside = unguarded(repo, {"b": "1\n"})
    repo.git("switch", "-q", "main")
    task = repo.approved("Edit", "--scope", "src/")
    repo.git("cherry-pick", "-x", inside)
    assert trailers(repo) == [task] and inside in repo.git("log", "-1", "--format=%B")
    repo.git("revert", "--no-edit", "HEAD")
    assert trailers(repo) == [task]
    assert "b may not change" in repo.run("git", "cherry-pick", outside, code=None).stderr
    assert not repo.git("ls-tree", "HEAD", "b")


def test_each_message_gets_one_trailer_and_a_wrong_one_is_refused(either):
    repo, task = either, either.approved()
    line, typing = f"Automaton-Task: {task}", editor(either, 'sed -i.bak "1s/.*/Typed/" "$1"')
    sign_off = "Signed-off-by: Ada <ada@example.com>"
    for words, expected in [
        (["-m", "fix: a subject is no trailer"], f"fix: a subject is no trailer\n\n{line}"),
        (["--amend", "--no-edit"], f"fix: a subject is no trailer\n\n{line}"),
        (["-m", "#12 is no comment", "--no-verify"], f"#12 is no comment\n\n{line}"),
        (["-sm", "Signed"], f"Signed\n\n{sign_off}\n{line}"),
        (["-m", "Own", "-m", line], f"Own\n\n{line}"),
        (["--verbose"], f"Typed\n\n{line}"),
        (["--amend"], f"Typed\n\n{line}"),
    ]:
        repo.write({"a": " ".join(words)})
        repo.git("add", "a")
        repo.git("commit", *words, env=typing)
        assert repo.git("log", "-1", "--format=%B") == expected
    said = repo.run("git", "commit", "--allow-empty", "-m", "Wrong", "-m", "Automaton-Task: other", code=1).stderr
    assert "names the task other" in said


def test_leaving_the_editor_without_a_message_still_aborts(repo):
    task = repo.approved()
    repo.commit({"a": "1\n"})
    repo.write({"a": "2\n", "../template": "Subject\n\n# Say why.\n"})
    head, untouched = repo.head(), {"GIT_EDITOR": "true"}
    for words in (["commit", "-a"], ["commit", "-asv"], ["-c", "core.commentChar=;", "commit", "-a"]):
        assert "Aborting commit" in repo.run("git", *words, env=untouched, code=1).stderr
    repo.git("commit", "-a", env={"GIT_EDITOR": ":"}, code=1)
    assert "did not edit" in repo.run("git", "commit", "-at", "../template", env=untouched, code=1).stderr
    repo.git("commit", "--amend", env=editor(repo, 'sed -i.bak 1d "$1"'), code=1)
    assert repo.head() == head
    repo.git("commit", "-at", "../template", env=editor(repo, 'sed -i.bak s/Subject/Typed/ "$1"'))
    assert trailers(repo) == [task]


@pytest.mark.parametrize(
    "text",
    [
        b"Subject",
        b"Subject\r\n\r\nBody\r\n",
        b"Key: as a subject\n",
        b"Caf\xe9\n\nSee: the rest\nof this sentence\n",
        b"Subject\n\nFixes: #1\n  and more\nCo-authored-by: B <b@example.com>\n\n\n",
        b"Subject\n\nWords\nSigned-off-by: B <b@example.com>\n",
        b"Subject\n\nAutomaton-Task: old\nautomaton-task: older\n",
        b"Subject\n\nhttps://example.com/page\n# A comment\n",
    ],
)
def test_git_reads_our_trailer_and_still_reads_the_others(sandbox, text):
    def parsed():
        return subprocess.run(["git", "interpret-trailers", "--parse", path], capture_output=True).stdout.splitlines()

    path = sandbox.folder / "message"
    path.write_bytes(text)
    others = [line for line in parsed() if not line.lower().startswith((b"automaton-task", b"https"))]
    CommitMessage(str(path), (b"#",)).name_task("mine")
    assert parsed() == [*others, b"Automaton-Task: mine"]


def test_each_work_tree_follows_its_own_branch_and_manual_is_for_people(repo):
    linked, task = work_tree(repo), repo.approved()
    assert "has no task" in linked.commit({"a": "1\n"}, code=1).stderr
    repo.commit({"a": "1\n"})
    linked.auto("manual", "--yes")
    linked.git("commit", "-mx", env={"AI_AGENT": "1"}, code=1)
    linked.git("commit", "-mx")
    assert (trailers(repo), trailers(linked)) == ([task], [])


def test_python_starts_once_for_a_commit_and_never_for_a_rebase(either):
    repo, starts = either, either.sandbox.folder / "starts"
    repo.approved()
    write_hook(repo.sandbox.folder / "python", f'echo "$5" >>{starts}; exec {sys.executable} "$@"')
    shim = repo.path / ".git/automaton-hooks/git-automaton.sh"
    shim.write_text(shim.read_text().replace(sys.executable, str(repo.sandbox.folder / "python")))
    repo.commit({"a": "1\n"})
    repo.git("rebase", "--force-rebase", "main")
    assert starts.read_text() == "prepare-commit-msg\n"


def test_the_commit_hooks_import_nothing_slow_and_nothing_for_the_network(repo):
    repo.approved()
    repo.commit({"a": "1\n"})
    slow = {"re", "json", "typing", "subprocess", "sqlite3", "pathlib", "socket", "ssl", "click", "pygit2", "openai"}
    entry = [sys.executable, "-I", "-S", "-X", "importtime", PROJECT / "gitflow_agent/entry.py", "hook"]

    def imported(*words):
        return {line.rpartition("|")[2].strip() for line in repo.run(*entry, *words).stderr.splitlines()}

    (repo.path / ".git/automaton-permit").unlink()
    without_permit = imported("pre-commit")
    assert "sqlite3" in without_permit and not without_permit & {"openai", "ssl", "gitflow_agent.git.transport"}
    for words in (["pre-commit"], ["prepare-commit-msg", ".git/COMMIT_EDITMSG"], ["commit-msg", ".git/COMMIT_EDITMSG"]):
        modules = imported(*words)
        assert "gitflow_agent.guard.permit" in modules and not modules & slow
