"""The trunk gate. `verify`, `pre-push` and `pre-receive` must all give the same answer."""

import pytest

from gitflow_agent.changes.arrivals import find_landing
from gitflow_agent.changes.measure import change_between
from gitflow_agent.ledger import queries
from gitflow_agent.ledger.commits import build_commit
from gitflow_agent.ledger.pins import pin
from gitflow_agent.ledger.view import task_folder
from tests.ledger.forging import LEDGER, forge, store
from tests.replay import replayed
from tests.sandbox import UNHOOKED

APP = "".join(f"line {n}\n" for n in range(1, 21))
CHANGED = APP.replace("line 3\n", "line 3\ncheck()\n")


def accepts(repo, head="HEAD"):
    repo.auto("verify", f"origin/main..{head}")
    repo.git("push", "origin", f"{head}:main")


def refuses(repo, head="HEAD", *culprits):
    verified = repo.refused("verify", f"origin/main..{head}")["message"]
    pushed = repo.run("git", "push", "origin", f"{head}:main", code=1).stderr
    received = repo.run("git", "push", "--no-verify", "origin", f"{head}:main", code=1).stderr
    for said in (verified, pushed, received):
        assert "the trunk gate refuses" in said
        assert all(repo.head(commit)[:12] in said for commit in culprits)
    assert "remote:" in received and "remote:" not in pushed
    return verified


@replayed
def by_hand(repo, files):
    """An approved change on the trunk, pushed."""
    repo.git("switch", "main")
    repo.write(files)
    repo.git("add", "--all")
    repo.auto("approve", "--staged", "--yes")
    repo.git("commit", "-m", "By hand")
    repo.git("push")


def squash(repo, branch):
    repo.git("switch", "main")
    repo.git("merge", "--squash", branch)
    repo.git("commit", "-m", "Squashed")


def test_every_way_of_skipping_the_hooks_is_named(guarded):
    repo = guarded
    repo.write({"a": "1\n"})
    repo.git("add", "a")
    for flag in ("--no-verify", "-n"):
        assert "has no task" in repo.run("git", "commit", flag, "-m", "x", code=1, env={"SKIP": "git-automaton"}).stderr
    repo.git(*UNHOOKED, "commit", "-m", "hooksPath")
    repo.write({"b": "1\n"})
    repo.git("add", "b")
    repo.git("update-ref", "HEAD", repo.git("commit-tree", "-p", "HEAD", "-m", "commit-tree", repo.git("write-tree")))
    refuses(repo, "HEAD", "HEAD", "HEAD^")
    assert [finding["kind"] for finding in repo.json("audit", code=1)] == ["unguarded_commit"] * 2
    repo.auto("approve", "--change", "origin/main..HEAD", "--yes")
    accepts(repo)


def forged_trailer(repo, task):
    repo.git("switch", "main")
    repo.commit({"src/app.py": "other\n"}, f"Looks right\n\nAutomaton-Task: {task}", hooks=False)


def extra_commit(repo, task):
    repo.commit({"extra": "1\n"}, hooks=False)


def merge_that_hides_a_change(repo, task):
    repo.git("switch", "main")
    repo.git("merge", "--no-ff", "--no-commit", f"task/{task}")
    repo.commit({"hidden": "1\n"}, hooks=False)


def merge_that_drops_a_change(repo, task):
    by_hand(repo, {"fix": "security\n"})
    repo.git("switch", f"task/{task}")
    repo.git(*UNHOOKED, "merge", "-s", "ours", "--no-edit", "main")


def same_line_elsewhere(repo, task):
    repo.git("switch", "main")
    repo.commit({"src/app.py": APP.replace("line 17\n", "line 17\ncheck()\n")}, hooks=False)


def mode_change(repo, task):
    (repo.path / "src/app.py").chmod(0o755)
    repo.git(*UNHOOKED, "commit", "-a", "--amend", "--no-edit")


def reverted_and_landed_again(repo, task):
    squash(repo, f"task/{task}")
    repo.git("push")
    by_hand(repo, {"src/app.py": APP})
    repo.commit({"src/app.py": CHANGED}, hooks=False)


def attributes_that_hide_a_diff(repo, task):
    repo.write({".git/info/attributes": "* -diff merge=ours\n"})
    repo.git("config", "merge.ours.driver", "true")
    repo.commit({"src/app.py": CHANGED + "hidden()\n", ".gitattributes": "* -diff\n"}, hooks=False)


def replaced_commit(repo, task):
    honest = repo.head()
    repo.write({"src/app.py": "other\n"})
    repo.git(*UNHOOKED, "commit", "-a", "--amend", "--no-edit")
    repo.git("replace", "HEAD", honest)


def reopened(repo, task):
    repo.auto("reopen", "--to", "implement")


@pytest.mark.parametrize(
    "trick",
    [
        forged_trailer,
        extra_commit,
        merge_that_hides_a_change,
        merge_that_drops_a_change,
        same_line_elsewhere,
        mode_change,
        reverted_and_landed_again,
        attributes_that_hide_a_diff,
        replaced_commit,
        reopened,
    ],
)
def test_ways_round_the_gate(guarded, trick):
    trick(guarded, guarded.completed({"src/app.py": CHANGED}))
    refuses(guarded)


def reword(repo, branch):
    repo.git("commit", "--amend", "-m", "Other words")


def rebase(repo, branch):
    by_hand(repo, {"src/app.py": APP.replace("line 18", "eighteen")})
    repo.git("rebase", "main", branch)


def merge_from_trunk(repo, branch):
    by_hand(repo, {"src/app.py": APP.replace("line 18", "eighteen")})
    repo.git("switch", branch)
    repo.git("merge", "--no-edit", "main")


def land_then_pull_with_rebase(repo, branch):
    before = repo.head("main")
    repo.auto("land")
    repo.git("branch", "landed")
    repo.git("reset", "--hard", before)
    by_hand(repo, {"other": "1\n"})
    repo.git("rebase", "main", "landed")


@pytest.mark.parametrize("reshape", [reword, squash, rebase, merge_from_trunk, land_then_pull_with_rebase])
def test_a_change_is_recognised_in_another_shape(guarded, reshape):
    task = guarded.approved()
    guarded.commit({"scratch": "1\n"})
    guarded.finish({"src/app.py": CHANGED, "scratch": None})
    reshape(guarded, f"task/{task}")
    accepts(guarded)
    assert "check()" in guarded.git("show", "origin/main:src/app.py")


def test_a_pull_that_merges_two_landings_is_accepted(sandbox, guarded, remote):
    other = sandbox.clone(remote, "other")
    for name in ("a", "b"):
        guarded.completed({name: "1\n"}, name)
        guarded.auto("land")
    by_hand(other, {"c": "1\n"})
    guarded.git("pull", "--no-rebase", "--no-edit")
    accepts(guarded)
    assert [finding["kind"] for finding in guarded.json("audit", code=None)] == []


def test_a_changed_branch_is_stale_until_it_is_judged_again(repo):
    task = repo.completed({"a": "1\n"})
    repo.commit({"a": "2\n"}, hooks=False)
    status = repo.json("status")
    assert status["stale"] and f"reopen {task}`" in status["next"]
    assert repo.refused("land")["error"] == "stale"
    repo.auto("reopen", "--to", "implement")
    repo.write({repo.json("advance")["artifact"]: "The second version.\n\nVerdict: pass\n"})
    repo.auto("advance")
    repo.auto("land")
    assert repo.git("show", "main:a") == "2"


def test_a_conflict_with_the_trunk_names_the_way_on(repo):
    first, second = repo.completed({"a": "1\n"}, "First"), repo.completed({"a": "2\n"}, "Second")
    repo.auto("land", first)
    assert f"reopen {second}" in repo.refused("land", second)["hint"]


def test_a_squash_by_the_host_is_noticed_and_noted(sandbox, repo, remote):
    task = repo.completed({"a": "1\n"})
    later = repo.new("Later", "--after", task)
    repo.git("push", "origin", "HEAD")
    host = sandbox.clone(remote, "host", join=False)
    host.commit({"unrelated": "1\n"})
    squash(host, f"origin/task/{task}")
    squashed = host.head()
    host.commit({"unrelated": "2\n"})
    host.git("push", "origin", "main", f":task/{task}")
    remote.git("gc", "--prune=now")
    fresh = sandbox.clone(remote, "fresh", "--no-local")
    assert fresh.json("sync")["landed"] == [task]
    assert (fresh.json("show", task)["landing"], fresh.json("show", task)["approvals"][0]["person"]) == (
        squashed,
        "Ada",
    )
    repo.auto("sync")
    assert repo.git("notes", "--ref=automaton", "list").split()[1:] == [squashed]
    repo.auto("start", later)
    assert (repo.path / "a").exists()


def test_a_worker_that_lies_about_its_change_is_caught_at_the_gate(guarded):
    repo = guarded
    task = repo.approved("Add greeting", "--scope", "src/")
    repo.commit({"outside": "1\n", ".claude/settings.json": "{}\n"}, hooks=False)
    ledger = repo.ledger()
    change = change_between(ledger.repository, repo.head("main"), repo.head("HEAD^{tree}"))
    pin(ledger.repository, f"task/{task}", change)
    for document in (None, (f"{task_folder(task)}/VERDICT.md", b"Verdict: pass")):
        current = ledger.state.task(task)
        fields = {"task": task, "step": current.step, "claim": current.claim_id, "change": change, "checks": ["true"]}
        ledger.append("advance", fields, None, document)
    said = refuses(repo)
    assert "protected paths: .claude/settings.json" in said and "outside its scope" in said
    assert repo.refused("land")["error"] == "unexplained"


def test_a_worker_cannot_change_the_policy_or_swap_the_ledger(sandbox, guarded, remote):
    repo, root = guarded, guarded.json("verify")["root"]
    forge(
        repo,
        "policy",
        {"previous": root, "file": "policy.toml", "blob": repo.head(f"{LEDGER}:policy.toml")},
        repo.ledger().worker,
    )
    assert "not an admin's" in repo.json("log")[-1]["void"]
    repo.auto("sync")
    own = sandbox.clone(remote, "own", join=False)
    own.auto("init", "--approver-key", sandbox.key("agent"), "--yes")
    own.commit({"a": "1\n"}, hooks=False)
    own.auto("approve", "--change", "origin/main..HEAD", "--yes")
    assert own.refused("verify", "origin/main..HEAD", "--root", root)["error"] == "wrong_root"
    for refspec in (f"+{LEDGER}", f":{LEDGER}", f"{LEDGER}:refs/heads/automaton-ledger", "main"):
        assert "remote: error" in own.run("git", "push", "--no-verify", "origin", refspec, code=1).stderr
    assert "rewound" in repo.run("git", "push", "--no-verify", "origin", f"+{LEDGER}^:{LEDGER}", code=1).stderr


def test_the_server_judges_a_ledger_that_comes_with_the_code(sandbox, repo):
    remote = sandbox.bare()
    remote.auto("server", "install", "--root", repo.json("verify")["root"])
    repo.completed({"a": "1\n"})
    repo.auto("land")
    assert "no ledger yet" in repo.run("git", "push", remote, "main", code=1).stderr
    repo.git("push", remote, "main", "refs/automaton/*")
    assert "rewrite the history" in repo.run("git", "push", "--no-verify", "-f", remote, "main^:main", code=1).stderr


def test_bots_are_known_by_key_or_by_ci_and_only_on_their_paths(sandbox, repo):
    bot = sandbox.signer("bot")
    exemptions = f'[[exemptions]]\nname = "release"\nkey = "{bot.key}"\npaths = ["VERSION"]\n'
    repo.set_policy(
        "[limits]", exemptions + '[[exemptions]]\nname = "deps"\nactor = "bot[bot]"\npaths = ["*.lock"]\n[limits]'
    )

    def verdict(path, signer=None, *options):
        repo.git("read-tree", "main")
        repo.git("update-index", "--add", "--cacheinfo", f"100644,{repo.head('main:README.md')},{path}")
        commit = build_commit(repo.git("write-tree"), [repo.head("main")], "release", 1, b"Bump\n", signer)
        return repo.auto("verify", f"main..{store(repo, commit, 'refs/heads/bot')}", *options, code=None).returncode

    assert [verdict("VERSION", bot), verdict("VERSION"), verdict("src/x.py", bot)] == [0, 1, 1]
    actor = ("--actor", "bot[bot]")
    assert [verdict("a.lock", None, *actor), verdict("a.lock"), verdict("VERSION", None, *actor)] == [0, 1, 1]


def test_free_paths_need_no_task(guarded):
    guarded.set_policy("free = []", 'free = ["/notes/"]')
    guarded.commit({"notes/today.md": "1\n"})
    accepts(guarded)


def test_drafts_pass_only_from_an_edit_phase_and_checks_run_on_the_merged_tree(sandbox):
    repo = sandbox.repo().init("--check", "! test -f a -a -f b")
    task = repo.approved("Add greeting", "--scope", "a")
    repo.commit({"a": "1\n"})
    assert "is in implement" in repo.refused("verify", "main..HEAD")["message"]
    repo.auto("verify", "main..HEAD", "--in-progress", "--run-checks")
    repo.commit({"outside": "1\n"}, hooks=False)
    repo.auto("verify", "main..HEAD", "--in-progress", code=1)
    repo.git("reset", "--hard", "HEAD^")
    repo.finish({})
    repo.git("switch", "main")
    repo.commit({"b": "1\n"}, hooks=False)
    assert repo.refused("verify", f"main..task/{task}", "--run-checks")["error"] == "check_failed"
    assert len(repo.git("worktree", "list").splitlines()) == 1


def test_missing_history_is_a_failure(sandbox, repo, remote):
    task = repo.completed({"a": "1\n"})
    for number in range(2):
        by_hand(repo, {"b": f"{number}\n"})
    repo.git("rebase", "main", f"task/{task}")
    repo.git("push", "origin", "HEAD")
    shallow = sandbox.clone(f"file://{remote}", "shallow", "--depth=2", "--no-single-branch")
    assert shallow.refused("verify", f"main..origin/task/{task}")["error"] == "missing_history"
    shallow.git("fetch", "--unshallow")
    shallow.auto("verify", f"main..origin/task/{task}")


def test_review_says_at_a_glance_who_signed_what(repo):
    task = repo.approved("Add <b>greeting</b> | @all")
    repo.commit({"a": "1\n"})
    assert repo.auto("review", "main..HEAD").stdout.startswith("## ❌")
    repo.finish({})
    review = repo.auto("review", "main..HEAD").stdout
    assert review.startswith("## ✅") and repo.auto("review", task).stdout in review
    assert "| Approved: spec | Ada, " in review and "| Verdict | pass |" in review and "greets people" in review
    assert "<b>" not in review and "@all" not in review


@pytest.mark.parametrize("link", [".claude", ".github"])
def test_a_link_in_place_of_a_protected_folder_is_protected(repo, link):
    repo.approved()
    (repo.path / link).symlink_to("src")
    repo.git("add", link)
    assert "protected" in repo.run("git", "commit", "-m", "Link", code=1).stderr
    repo.git(*UNHOOKED, "commit", "-m", "Link")
    assert repo.finish({}, code=3)["waiting"] == "approval"


def test_part_of_an_approved_change_is_not_that_change(repo):
    repo.git("switch", "-c", "side")
    repo.commit({"auth": "1\n", "junk": "1\n"}, hooks=False)
    repo.commit({"endpoint": "1\n"}, hooks=False)
    repo.git("switch", "main")
    repo.write({"auth": "1\n", "endpoint": "1\n"})
    repo.git("add", "--all")
    repo.auto("approve", "--staged", "--yes")
    repo.git("rm", "-f", "auth")
    merge = repo.git("commit-tree", "-p", "main", "-p", "side", "-m", "Merge", repo.git("write-tree"))
    assert repo.refused("verify", f"main..{merge}")["error"] == "unexplained"


def test_two_tasks_in_one_merge_are_noticed_and_land_once(repo, remote):
    tasks = [repo.completed({name: "1\n"}, name) for name in "ab"]
    repo.git(*UNHOOKED, "cherry-pick", f"task/{tasks[0]}")
    repo.git("switch", "main")
    repo.git("merge", "--no-ff", "--no-edit", f"task/{tasks[1]}")
    accepts(repo)
    by_hand(repo, {"a": None})
    repo.commit({"a": "1\n"}, hooks=False)
    assert "landed before" in repo.refused("verify", "origin/main..main")["message"]
    assert set(tasks) <= set(repo.json("sync")["landed"])


def test_a_false_base_commit_does_not_hide_a_landing(repo):
    repo.git("switch", "-c", "side")
    repo.commit({"a": "1\n"}, hooks=False)
    ledger = repo.ledger()
    change = change_between(ledger.repository, repo.head("main"), repo.head("HEAD^{tree}"))
    assert find_landing(ledger, {**change, "commit": repo.head()}, repo.head(), is_base_signed=False) == repo.head()


def test_an_approved_change_needs_its_quorum_and_can_be_withdrawn(sandbox, repo):
    repo.auto("trust", "add", "Bo", sandbox.key("bo"), "--yes")
    repo.set_policy("change_approvals = 1", "change_approvals = 2")
    repo.commit({"a": "1\n"}, hooks=False)
    approve = ("approve", "--change", "HEAD^..HEAD", "--yes")
    assert "needs 2 people" in repo.auto(*approve).stdout
    ledger = repo.ledger()
    ((key, record),) = queries.records(ledger, "change").items()
    forge(repo, "land-change", {"key": key, "approval": record["event"], "commit": repo.head()}, ledger.worker)
    repo.auto("verify", "HEAD^..HEAD", code=1)
    repo.auto(*approve, "--key", sandbox.key("bo"))
    repo.auto("verify", "HEAD^..HEAD")
    repo.auto("reject", "--change", "HEAD^..HEAD", "--reason", "On second thoughts")
    repo.auto("verify", "HEAD^..HEAD", code=1)
    for name in ("ada", "bo"):
        repo.auto(*approve, "--key", sandbox.key(name))
    assert repo.refused("trust", "remove", "Bo", sandbox.key("other"), "--yes")["error"] == "unknown_key"
    repo.auto("trust", "remove", "Bo", "--yes")
    repo.auto("verify", "HEAD^..HEAD", code=1)


def test_a_false_trailer_is_kept_out_and_an_admin_can_set_one_aside(repo, remote):
    trailer = f"Automaton-Ledger: {repo.json('verify')['root'][:12]}..{'d' * 40}"
    repo.commit({"a": "1\n"}, f"Change\n\n{trailer}", hooks=False)
    repo.auto("approve", "--change", "HEAD^..HEAD", "--yes")
    assert "the trailer of" in repo.run("git", "push", code=1).stderr
    repo.git("push", "--no-verify")
    assert repo.refused("verify")["error"] == "rewound"
    repo.auto("sync", "--restore", "--yes")
    repo.auto("verify")


def test_open_tasks_follow_a_renamed_trunk(repo):
    repo.approved()
    repo.git("branch", "-m", "main", "trunk")
    repo.set_policy('trunk = "main"', 'trunk = "trunk"')
    repo.finish({"a": "1\n"})
    repo.auto("land")
    assert repo.git("show", "trunk:a") == "1"


def claim_falsely(repo, task, base):
    """Completes the task as a worker would that names `base` as the commit which its change was measured from."""
    ledger = repo.ledger()
    change = change_between(ledger.repository, base, repo.head("HEAD^{tree}"))
    pin(ledger.repository, f"task/{task}", change)
    for document in (None, (f"{task_folder(task)}/VERDICT.md", b"Verdict: pass")):
        current = ledger.state.task(task)
        fields = {"task": task, "step": current.step, "claim": current.claim_id, "change": change}
        fields["checks"] = ledger.policy.checks_of(ledger.state.phase(current))
        ledger.append("advance", fields, None, document)
    return ledger


def test_a_false_base_does_not_hide_a_weakened_test(sandbox):
    def with_assertions(first, second):
        padding = "".join(f"    value{n} = 0\n" for n in range(4))
        return {"tests/test_x.py": f"def test_a():\n{first}{padding}{second}"}

    first, second = "    assert f(1) == 1\n", "    assert f(2) == 2\n"
    repo = sandbox.repo()
    repo.commit(with_assertions(first, second))
    task = repo.init().approved()
    repo.commit(with_assertions(first, ""), hooks=False)
    base = repo.head()
    repo.commit(with_assertions("", second), hooks=False)
    claim_falsely(repo, task, base)
    assert "fewer assertions" in repo.refused("verify", "main..HEAD")["message"]


def test_a_base_that_is_merged_late_does_not_let_a_task_land_twice(repo):
    task = repo.approved()
    base = repo.git("commit-tree", "-p", "main", "-m", "Empty", "main^{tree}")
    repo.commit({"src/app.py": CHANGED})
    ledger = claim_falsely(repo, task, base)
    ledger.append("land", {"task": task, "step": ledger.state.task(task).step, "commit": "1" * len(ledger.root)})
    repo.git("switch", "main")
    repo.git(*UNHOOKED, "merge", "--ff-only", f"task/{task}")
    repo.commit({"src/app.py": APP}, "Revert", hooks=False)
    repo.auto("approve", "--change", "main^..main", "--yes")
    reverted = repo.head()
    repo.git(*UNHOOKED, "merge", "--no-ff", "--no-edit", base)
    repo.commit({"src/app.py": CHANGED}, "Again", hooks=False)
    assert "landed before" in repo.refused("verify", f"{reverted}..main")["message"]


@pytest.mark.parametrize("recorded", ["on the task's branch", "later on the trunk"])
def test_half_of_a_task_has_not_landed_because_a_worker_says_so(repo, remote, recorded):
    repo.set_policy("free = []", 'free = ["/notes/"]')
    task = repo.approved()
    repo.commit({"src/open.py": "never judged\n"})
    half = repo.head()
    repo.finish({"src/open.py": None, "src/a.py": "1\n"})
    repo.git("push", "--no-verify", "origin", f"{half}:main")
    if recorded == "later on the trunk":
        repo.git("switch", "-C", "main", half)
        repo.commit({"b": "1\n"}, hooks=False)
        repo.auto("approve", "--change", "HEAD^..HEAD", "--yes")
        repo.git("push", "--no-verify", "origin", "main")
        repo.auto("sync")
        repo.commit({"notes/a": "1\n"})
        repo.git("push", "origin", "main")
    ledger = repo.ledger()
    ledger.append("land", {"task": task, "step": ledger.state.task(task).step, "commit": repo.head()})
    report = repo.json("review", f"{half}^..{half}")
    assert (report["accepted"], report["parts"]) == (False, [])
