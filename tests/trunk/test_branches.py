"""Several guarded branches: targets, backports, and merges between them."""

import pytest

from tests.forges.witness.test_reports import Watched
from tests.loop.agents import Script
from tests.replay import replayed
from tests.sandbox import UNHOOKED

STABLE = "release/1.x"


def app(**lines):
    """With `l3="x"`, the third line is `x`."""
    return {"src/app.py": "".join(f"{lines.get(f'l{n}', f'line {n}')}\n" for n in range(1, 21))}


@replayed
def guard_releases(repo):
    """The branch has an unsigned commit from before it was guarded."""
    repo.git("switch", "-c", STABLE)
    repo.commit({"VERSION": "1.0\n"}, "Release 1.0", hooks=False)
    repo.git("push", "-u", "origin", STABLE)
    repo.git("switch", "main")
    repo.set_policy("guarded = []", 'guarded = ["release/*"]')


@pytest.fixture
def repo_with_stable(guarded):
    guard_releases(guarded)
    return guarded


@replayed
def signed_commit(repo, branch, files, message):
    repo.git("switch", branch)
    repo.commit(files, message, hooks=False)
    repo.auto("approve", "--change", "HEAD^..HEAD", "--yes")
    repo.git("push", "origin", branch)


def refused_push(repo, *refspecs):
    """By the clone's hook and by the server's alike."""
    here = repo.run("git", "push", "origin", *refspecs, code=1).stderr
    there = repo.run("git", "push", "--no-verify", "origin", *refspecs, code=1).stderr
    assert "remote:" in there and "remote:" not in here
    return here


def shown(repo, *arguments):
    return repo.auto("approve", *arguments, "--yes").text


def test_a_task_lands_on_its_target_and_counts_nowhere_else(repo_with_stable, host):
    repo = repo_with_stable
    assert repo.refused("new", "Fix", "--onto", "feature")["error"] == "not_guarded"
    assert repo.refused("new", "Fix", "--onto", "release/9")["error"] == "no_target"
    task = repo.completed(app(l3="fixed"), "Fix", "--onto", STABLE)
    assert repo.git("show", "HEAD:VERSION") == "1.0"
    assert f"{task} is for {STABLE}" in repo.refused("verify", "main..HEAD")["message"]
    assert repo.json("verify", f"origin/{STABLE}..HEAD")["explained"][0]["by"] == task
    assert "accepts" in repo.auto("review", f"{repo.head(STABLE)}..HEAD", "--onto", STABLE).stdout
    repo.git("push", "origin", "HEAD:refs/heads/pull")
    host.git("fetch")
    host.git("switch", STABLE)
    host.git("merge", "--squash", "origin/pull")
    host.git("commit", "-m", "Fix (#1)")
    host.git("push")
    assert repo.json("sync")["landed"] == [task]
    assert repo.json("audit") == []
    assert repo.json("status")["lost_landings"] == []
    assert repo.json("why", host.head())["task"] == task
    assert "+fixed" in repo.auto("diff", task).stdout


@pytest.mark.usefixtures("only_when_long")
def test_a_new_target_needs_a_new_signature(repo_with_stable):
    repo = repo_with_stable
    signed_commit(repo, "main", {"new.py": "1\n"}, "Feature")
    task = repo.approved("Fix")
    repo.commit(app(l3="fixed"))
    said = repo.auto("edit", "--onto", STABLE).stderr
    assert repo.ledger().state.task(task).approvals == []
    repo.run("sh", "-c", said.split("run `")[1].split("`")[0])
    assert STABLE in shown(repo, task)
    repo.finish({})
    repo.auto("land")
    assert repo.git("branch", "--show-current") == STABLE
    assert repo.git("ls-files").split() == ["README.md", "VERSION", "src/app.py"]
    repo.git("push")


@pytest.mark.usefixtures("only_when_long")
def test_a_branch_from_a_release_is_adopted_for_that_release(repo_with_stable):
    repo = repo_with_stable
    repo.git("switch", STABLE)
    assert f"--onto {STABLE}" in repo.commit(app(l3="fixed"), code=1).stderr
    assert repo.refused("new", "Fix", "--here")["error"] == "trunk_branch"
    repo.git("switch", "-c", "fix")
    repo.git(*UNHOOKED, "commit", "-m", "Fix")
    assert repo.json("new", "Fix", "--here")["onto"] == STABLE


def test_making_deleting_and_rewriting(repo_with_stable):
    repo = repo_with_stable
    repo.git("push", "origin", "main:refs/heads/release/2.x", f"{STABLE}:refs/heads/release/1.1")
    assert "would delete release/1.1" in refused_push(repo, ":release/1.1")
    assert "rewrite" in refused_push(repo, f"+main:{STABLE}")
    repo.git("switch", "-c", "more")
    repo.commit({"a": "1\n"}, hooks=False)
    # Neither of two new branches vouches for the other.
    hint = refused_push(repo, "HEAD:refs/heads/release/3", "HEAD:refs/heads/release/4").split("`")[1]
    assert hint.endswith("--onto release/3")
    repo.run("sh", "-c", f"{hint} --yes")
    refused_push(repo, "HEAD:main")
    repo.git("push", "origin", "HEAD:refs/heads/release/4", "HEAD:refs/heads/release/3")
    root = repo.git("commit-tree", "-m", "Unrelated", "HEAD^{tree}")
    assert "does not begin on a guarded branch" in refused_push(repo, f"{root}:refs/heads/release/5")
    assert repo.json("audit") == []
    repo.set_policy('"release/*"]', '"release/*", "!release/1.1"]')
    repo.git("push", "origin", ":release/1.1")


@pytest.mark.usefixtures("only_when_long")
def test_no_branch_is_made_in_the_middle_of_a_change(repo_with_stable):
    repo = repo_with_stable
    repo.commit({"a": "never shown\n"}, hooks=False)
    repo.commit({"a": "1\n"}, hooks=False)
    repo.auto("approve", "--change", "origin/main..HEAD", "--yes")
    repo.git("push")
    assert repo.head("HEAD^")[:12] in refused_push(repo, "HEAD^:refs/heads/release/2")


def test_only_an_admin_says_where_the_guarding_begins(repo, remote):
    repo.git("switch", "-c", STABLE)
    repo.commit({"VERSION": "1.0\n"}, "Release 1.0", hooks=False)
    repo.git("push", "origin", STABLE)
    repo.commit({"a": "1\n"}, "Slipped in", hooks=False)
    repo.git("update-ref", f"refs/remotes/origin/{STABLE}", "HEAD")
    repo.set_policy("guarded = []", 'guarded = ["release/*"]')
    repo.git("push", "--no-verify", "origin", STABLE)
    repo.set_policy('"release/*"]', '"release/*", "stable"]')
    [finding] = repo.json("audit", code=1)
    assert finding["place"] == repo.head() and finding["remedy"].endswith(f"--onto {STABLE}`")


def test_a_backport_shows_only_what_differs(repo_with_stable):
    repo = repo_with_stable
    task = repo.completed(app(l3="fixed", l15="also"), "Fix")
    picked = repo.head()
    repo.auto("land")
    repo.git("push")
    repo.git("switch", "-c", "backport", STABLE)
    repo.git(*UNHOOKED, "cherry-pick", picked)
    assert f"{task} is for main" in repo.refused("verify", f"{STABLE}..HEAD")["message"]
    clean = shown(repo, "--change", "backport")
    assert f"{task}, its spec approved by Ada; picked from main" in clean
    assert "Nothing differs" in clean and "+fixed" not in clean and STABLE in clean
    repo.write(app(l3="fixed", l15="also", l9="smuggled"))
    repo.git(*UNHOOKED, "commit", "-a", "--amend", "--no-edit")
    more = shown(repo, "--change", f"{STABLE}..HEAD")
    assert "+smuggled" in more and "+fixed" not in more
    assert "+fixed" in shown(repo, "--change", "HEAD^..HEAD", "--onto", "release/2", "--whole")
    repo.git("push", "origin", f"HEAD:{STABLE}")
    repo.auto("sync")
    assert repo.ledger().state.task(task).landing == repo.head("main")


@pytest.mark.usefixtures("only_when_long")
def test_a_trailer_hides_nothing_that_has_not_landed(repo_with_stable):
    repo = repo_with_stable
    repo.completed(app(l3="fixed"), "Fix")
    picked = repo.head()
    repo.auto("land")
    repo.git("switch", STABLE)
    repo.git(*UNHOOKED, "cherry-pick", "-x", picked)
    text = shown(repo, "--change", "HEAD^..HEAD")
    assert "+fixed" in text and "Known already" not in text


@pytest.mark.usefixtures("only_when_long")
def test_a_backports_conflict_shows_its_resolution(repo_with_stable):
    repo = repo_with_stable
    signed_commit(repo, STABLE, app(l3="old way"), "Old way")
    signed_commit(repo, "main", app(l3="fixed", l15="also"), "Fix")
    repo.git("switch", STABLE)
    repo.git("cherry-pick", "main", code=1)
    repo.write(app(l3="fixed the old way", l15="also"))
    repo.git("add", "-u")
    text = shown(repo, "--staged")
    assert "“Fix”, approved by Ada" in text and "+fixed the old way" in text and "+also" not in text
    repo.git("commit", "--no-edit")
    repo.git("push")


@replayed
def merge_stable_first(repo):
    """What the branch had before it was guarded has passed no gate."""
    repo.git("switch", "main")
    repo.git("merge", "--no-ff", "--no-edit", STABLE)
    assert "Release 1.0" in refused_push(repo, "main")
    repo.auto("approve", "--change", "origin/main..main", "--yes")
    repo.git("push")


def test_what_has_passed_on_a_stable_branch_is_merged_into_the_trunk_freely(repo_with_stable):
    repo = repo_with_stable
    merge_stable_first(repo)
    repo.git("switch", STABLE)
    repo.commit(app(l3="fixed"), "Fix", hooks=False)
    repo.auto("approve", "--change", "HEAD^..HEAD", "--yes")
    repo.git("switch", "main")
    repo.git("merge", "--no-edit", STABLE)
    # No ref of this clone says what the stable branch has.
    repo.git("update-ref", f"refs/remotes/origin/{STABLE}", STABLE)
    refused_push(repo, "main")
    repo.git("push", "origin", "main", STABLE)
    assert [each["by"] for each in repo.json("verify", "main^..main")["explained"]] == [
        f"the change “Fix”, on {STABLE}"
    ]

    signed_commit(repo, "main", app(l3="fixed", l9="new"), "Feature")
    signed_commit(repo, STABLE, app(l3="fixed", l9="mended", l18="too"), "Mend")
    repo.git("switch", "main")
    repo.git("merge", STABLE, code=1)
    repo.write(app(l3="fixed", l9="new and mended", l18="too"))
    repo.git("commit", "-a", "--no-edit")
    hint = refused_push(repo, "main").split("`")[1]
    text = repo.run("sh", "-c", f"{hint} --yes").text
    assert f"“Mend”, approved by Ada; merged from {STABLE}" in text
    assert "+new and mended" in text and "+too" not in text
    repo.git("push")
    assert repo.json("audit") == []


def test_a_merge_that_changes_nothing_cannot_set_up_one_that_undoes_work(repo_with_stable):
    repo = repo_with_stable
    merge_stable_first(repo)
    signed_commit(repo, "main", app(l9="check()"), "Check")
    signed_commit(repo, STABLE, {"a": "1\n"}, "Fix")
    repo.git(*UNHOOKED, "merge", "-s", "ours", "--no-edit", "main")
    repo.git("push")
    repo.git("switch", "main")
    repo.git("merge", "--no-edit", STABLE)
    assert "check()" not in repo.git("show", "HEAD:src/app.py")
    refused_push(repo, "main")
    assert "-check()" in shown(repo, "--change", "origin/main..main")


@pytest.mark.usefixtures("only_when_long")
def test_git_flow(repo_with_stable):
    """The trunk is where work lands, and the other branch takes releases and hot fixes."""
    repo = repo_with_stable
    merge_stable_first(repo)
    signed_commit(repo, "main", app(l9="new"), "Feature")
    repo.commit({"unsigned": "1\n"}, "Bump", hooks=False)
    repo.git("switch", STABLE)
    repo.git("merge", "--no-ff", "--no-edit", "main")
    repo.git("branch", "-f", "main", "origin/main")
    refused_push(repo, STABLE)
    text = shown(repo, "--change", f"origin/{STABLE}..HEAD")
    assert "“Feature”, approved by Ada; merged from main" in text
    assert "unsigned (new)" in text and "+new" not in text
    repo.git("push")
    signed_commit(repo, "main", app(l9="newer"), "Feature again")
    signed_commit(repo, STABLE, app(l9="new", l2="hot"), "Hot fix")
    repo.git("switch", "main")
    repo.git("merge", "--no-edit", STABLE)
    repo.git("push")
    assert repo.json("audit") == []


@pytest.mark.usefixtures("only_when_long")
@pytest.mark.parametrize("method", ["squash", "rebase", "merge"])
def test_a_stacked_pull_request_lands_after_the_first(guarded, host, method):
    repo = guarded
    repo.git("switch", "-c", "first")
    repo.commit({"a": "1\n"}, hooks=False)
    repo.commit(app(l3="one"), hooks=False)
    repo.git("switch", "-c", "second")
    repo.commit(app(l3="one", l15="two"), hooks=False)
    for span in ("main..first", "first..second"):
        repo.auto("approve", "--change", span, "--yes")
    repo.git("push", "origin", "first", "second")
    host.git("fetch")
    for name, below in (("first", "main"), ("second", "origin/first")):
        if method == "rebase":
            host.git("-c", "user.name=Host", "cherry-pick", f"{below}..origin/{name}")
        else:
            host.git("merge", "--no-commit", "--squash" if method == "squash" else "--no-ff", f"origin/{name}")
            host.git("commit", "-m", name)
        host.git("push")
        if name == "first":
            repo.git("fetch")
            repo.auto("verify", "origin/main..second")
    assert len(repo.json("sync")["landed"]) == 2


@pytest.mark.usefixtures("only_when_long")
def test_a_run_keeps_each_chain_on_its_own_target(sandbox, repo_with_stable):
    repo = repo_with_stable
    first = repo.approved("First", "--onto", STABLE, start=False)
    second = repo.approved("Second", "--onto", STABLE, "--after", first, start=False)
    repo.approved("Other", start=False)
    later = repo.approved("Later", "--after", first, start=False)
    Script(sandbox).run(repo, "--continuous", code=None)
    state = repo.ledger().state
    assert (state.task(second).stacked_on, state.task(later).branch) == ([first], None)
    repo.auto("land", "--all")
    assert repo.git("diff", "--name-only", f"origin/{STABLE}", STABLE).split() == ["first.txt", "second.txt"]
    assert repo.git("diff", "--name-only", "origin/main", "main") == "other.txt"
    repo.git("push", "origin", "main", STABLE)
    repo.auto("start", later)


@pytest.mark.usefixtures("only_when_long")
def test_a_task_may_be_a_backport_or_merge_a_stable_branch(repo_with_stable):
    repo = repo_with_stable
    merge_stable_first(repo)
    original = repo.completed(app(l3="fixed"), "Fix")
    picked = repo.head()
    repo.auto("land")
    repo.git("push")
    backport = repo.new("Backport", "--quick", "--onto", STABLE)
    repo.git("cherry-pick", "-x", picked)
    text = shown(repo, backport, "--land")
    assert f"{original}, its spec approved by Ada; picked from main" in text and "+fixed" not in text
    repo.git("push")
    assert repo.json("why", "src/app.py:3")["task"] == backport
    signed_commit(repo, STABLE, {"a": "from stable\n"}, "More")
    merge = repo.new("Merge stable", "--quick")
    repo.git("merge", "--no-edit", STABLE)
    assert "+from stable" not in shown(repo, merge, "--land")
    repo.git("push")
    assert repo.json("audit") == []


@pytest.mark.usefixtures("only_when_long")
def test_the_trunk_stays_in_order_once_a_merged_branch_is_deleted(repo_with_stable):
    repo = repo_with_stable
    merge_stable_first(repo)
    signed_commit(repo, STABLE, {"a": "1\n"}, "Fix")
    repo.git("switch", "main")
    repo.git("merge", "--no-edit", STABLE)
    repo.git("push")
    repo.auto("sync")
    repo.set_policy('guarded = ["release/*"]', "guarded = []")
    repo.git("push", "origin", f":{STABLE}")
    assert repo.json("audit") == []


def test_no_branch_is_made_at_a_commit_that_a_merge_has_slipped_into_the_line(repo_with_stable):
    """A merge whose second parent is the old tip, as `git pull` makes it, is judged only by where it ends."""
    repo = repo_with_stable
    signed_commit(repo, "main", {"a": "1\n"}, "Feature")
    repo.git("switch", "-c", "side", "main^")
    repo.commit({"never shown": "1\n"}, "Slip", hooks=False)
    merge = repo.git("commit-tree", "-m", "Merge", "-p", "side", "-p", "main", "main^{tree}")
    repo.git("push", "origin", f"{merge}:refs/heads/main")
    assert "Slip (never shown)" in refused_push(repo, "side:refs/heads/release/2")
    repo.git("push", "origin", "side^:refs/heads/release/2", f"{merge}:refs/heads/release/3")


@pytest.mark.parametrize("branch", ["side", "release/2"])
def test_a_rename_carries_no_free_edit_into_the_code(repo_with_stable, branch):
    repo = repo_with_stable
    repo.set_policy("free = []", 'free = ["/notes/"]')
    draft = "".join(f"step {n}\n" for n in range(20))
    repo.commit({"notes/plan.py": draft})
    repo.git("push")
    repo.git("branch", branch)
    signed_commit(repo, "main", {"notes/plan.py": None, "src/plan.py": draft}, "Adopt the plan")
    repo.git("switch", branch)
    repo.commit({"notes/plan.py": f"{draft}never shown\n"}, hooks=False)
    repo.git("push", "origin", branch)
    repo.git("switch", "main")
    repo.git(*UNHOOKED, "merge", "--no-edit", branch)
    assert "src/plan.py" in refused_push(repo, "main")
    assert "+never shown" in shown(repo, "--change", "origin/main..main")
    repo.git("push")


def test_a_release_is_accounted_for_across_the_point_where_its_branch_was_cut(repo_with_stable):
    repo = repo_with_stable
    signed_commit(repo, STABLE, app(l3="old way"), "Old way")
    signed_commit(repo, "main", app(l3="new way"), "Feature")
    repo.git("branch", "release/2")
    repo.git("push", "origin", "release/2")
    signed_commit(repo, "release/2", {"b": "1\n"}, "Fix")
    span = (f"{STABLE}..release/2", "--onto", "release/2")
    report = repo.json("review", *span)
    assert [each["explained_by"] for each in report["changes"]] == ["the change “Feature”, on main", "the change “Fix”"]
    assert repo.json("review", "release/1.x~0..release/2~0")["changes"] == report["changes"]
    assert report["accepted"] and len(repo.auto("attest", *span).stdout.splitlines()) == 2
    # What the trunk has approved is no part of a landing on another branch.
    signed_commit(repo, "main", {"c": "1\n"}, "Later")
    repo.auto("sync")
    repo.git("branch", "release/3", "main^")
    repo.git("push", "origin", "release/3")
    assert not repo.json("review", "release/3..main")["accepted"]
    repo.commit({"d": "1\n"}, hooks=False)
    repo.auto("approve", "--change", "HEAD^..HEAD", "--yes")
    assert repo.refused("attest", "origin/main..main")["error"] == "not_landed"


def merged_after_a_rename(repo, old, new):
    """Whether the trunk takes the release branch, once it has moved the file that was edited there."""
    repo.git("switch", "main")
    signed_commit(repo, "main", {old: None, new: (repo.path / old).read_text()}, "Move it")
    repo.git(*UNHOOKED, "merge", "--no-edit", "release/2")
    return repo.run("git", "push", "origin", "main", code=None).returncode == 0


@pytest.mark.usefixtures("only_when_long")
@pytest.mark.parametrize(("place", "is_taken"), [("lib/app.py", True), (".githooks/app.py", False)])
def test_a_rename_carries_no_task_of_another_branch_into_a_protected_path(repo_with_stable, place, is_taken):
    repo = repo_with_stable
    repo.git("push", "origin", "main:refs/heads/release/2")
    repo.git("branch", "release/2")
    repo.auto("land", repo.completed(app(l3="fixed"), "Fix", "--onto", "release/2"))
    repo.git("push", "origin", "release/2")
    assert merged_after_a_rename(repo, "src/app.py", place) == is_taken


@pytest.mark.usefixtures("only_when_long")
@pytest.mark.parametrize(("place", "is_taken"), [("src/moved.py", True), ("lib/app.py", False)])
def test_a_rename_carries_no_bots_edit_out_of_its_paths(repo_with_stable, place, is_taken):
    repo = repo_with_stable
    repo.set_policy("[limits]", '[[exemptions]]\nname = "updates"\nactor = "bot"\npaths = ["src/"]\n\n[limits]')
    repo.git("push", "origin", "main:refs/heads/release/2")
    watched = Watched(repo, app(l3="updated"))
    watched.report(target="release/2", reviews=[], bot="bot", exemption="updates")
    repo.git("branch", "release/2")
    repo.git("push", "origin", "release/2")
    assert merged_after_a_rename(repo, "src/app.py", place) == is_taken
