"""Pull requests on a real Gitea and on the stand-ins, from the first push to the merge."""

from tests.forges.hosted import BOT, WITNESS
from tests.forges.witness.team import on
from tests.sandbox import SPEC, UNHOOKED

WAITS = ("pending", "waits for a person's approval")
BY_BOB = ("passed", "approved by Bob")


@on("gitea", "github", "gitlab")
def test_a_review_turns_the_required_check_green_and_a_dismissal_takes_that_back(team):
    forge = team.hosted
    forge.protect()
    head = team.branch("greet", {"src/greet.py": "hello\n"})
    number = forge.open_pull("ada", "greet", title="Greet $(touch pwned) <img src=x> @cy")
    assert team.judged(number) == WAITS and forge.merge(number) is None

    review = forge.approve(number, "bob")
    assert team.judged(number) == ("pending", "waits for the job `Policy checks`")
    forge.run_checks(number)
    assert team.judged(number) == BY_BOB and team.accepts(head)
    assert "<img" not in team.comment(number) and "@cy" not in team.comment(number)
    tip = team.runner.tip()
    assert team.judged(number) == BY_BOB and team.runner.tip() == tip

    forge.dismiss(number, review)
    assert team.judged(number) == WAITS and not team.accepts(head)
    assert "The review by bob does not count: it was dismissed." in team.comment(number)

    forge.approve(number, "cy")
    assert team.judged(number) == ("passed", "approved by Cy") and forge.merge(number, style="squash")
    report = team.witness(runner=team.clone(WITNESS, "fresh"))
    assert [each["state"] for each in report["pulls"]] == ["merged"] and len(report["landed"]) == 1
    assert team.findings() == 0 and team.witness()["pulls"] == []
    assert team.repo.json("verify")["void"] == 0


@on("gitea", long=["github", "gitlab"])
def test_a_spec_is_approved_in_a_draft_and_a_suggestion_needs_only_a_look_at_it(team):
    forge, repo = team.hosted, team.repo
    task = repo.json("new", "Add greeting", "--start")
    repo.write({task["artifact"]: SPEC})
    assert "reviewed in a draft pull request" in repo.auto("advance", code=3).text
    repo.git("commit", "-q", "--allow-empty", "-m", "Ask for a review of the spec")
    team.push()
    number = forge.open_pull("ada", task["branch"], draft=True)
    assert team.judged(number) == ("pending", f"waits for a review of {task['id']}: spec")
    assert "The app greets people by name." in team.comment(number)

    team.next_second()
    forge.approve(number, "bob")
    team.witness()
    assert team.task(task["id"])["phase"] == "implement"
    assert "it approved spec, and not the code" in team.comment(number)

    repo.finish({"src/greet.py": "".join(f"greeting {n}\n" for n in range(20))})
    team.push()
    forge.settle(number)
    forge.mark_ready(number)
    forge.run_checks(number)
    assert team.judged(number) == ("passed", f"explained by {task['id']}")
    assert "Every criterion is shown" in team.comment(number)

    forge.edit_file(number, "ada", "src/greet.py", "".join(f"greeting {n}\n" for n in range(21)))
    forge.run_checks(number)
    assert team.judged(number) == WAITS
    assert "+greeting 20" in team.comment(number) and "+greeting 5" not in team.comment(number)
    forge.approve(number, "bob")
    assert team.judged(number) == BY_BOB and forge.merge(number)
    team.witness()
    assert team.task(task["id"])["phase"] == "landed" and team.findings() == 0


@on("gitea", long=["github", "gitlab"])
def test_a_review_completes_a_task_that_waits_for_it_until_it_is_dismissed(team):
    forge, repo = team.hosted, team.repo
    task = repo.json("new", "Fix a typo", "--quick")
    repo.commit({"README.md": "# The app\n"})
    assert "reviewed in a pull request" in repo.auto("advance", code=3).text
    head = team.push()
    number = forge.open_pull("ada", task["branch"])
    forge.run_checks(number)
    review = forge.approve(number, "bob")
    assert team.judged(number) == BY_BOB and team.task(task["id"])["phase"] == "complete"

    forge.dismiss(number, review)
    assert team.judged(number) == WAITS and team.task(task["id"])["waiting"] == "approval"

    forge.approve(number, "bob")
    assert team.judged(number) == BY_BOB
    repo.auto("reject", task["id"], "--reason", "Not this word", "--yes")
    assert team.judged(number) == WAITS and not team.accepts(head)
    assert "a person has overruled it" in team.comment(number)


@on("gitea", long=["github", "gitlab"])
def test_a_fork_without_the_tool_finishes_the_task_that_it_names(team):
    forge = team.hosted
    task = team.repo.approved(start=False)
    team.repo.auto("sync")
    fork = forge.fork("cy")
    team.branch("greeting", {"src/greet.py": "hello\n"}, clone=team.clone("cy", "fork", fork))
    number = forge.open_pull("cy", "greeting", body=f"Like no-such-task-123abc.\r\n\r\nCloses {task}.", fork=fork)
    forge.run_checks(number, "failed")
    forge.approve(number, "bob")
    assert team.judged(number) == ("failed", "the policy's checks failed")
    forge.run_checks(number)
    assert team.judged(number) == BY_BOB
    assert f"Merging it finishes the task `{task}`" in team.comment(number)
    assert "The app greets people by name." in team.comment(number)

    assert forge.merge(number, style="rebase")
    team.witness()
    assert team.task(task)["phase"] == "landed" and team.findings() == 0


@on("gitea", long=["gitlab"])
def test_a_bots_exemption_is_recorded_so_that_audits_agree(team):
    """On GitHub the bot would have to sign its commits."""
    forge, repo = team.hosted, team.repo
    exemption = f'[[exemptions]]\nname = "updates"\nactor = "{BOT}"\npaths = ["*.lock"]\n\n[limits]'
    repo.set_policy("[limits]", exemption)
    bot = team.clone(BOT, "bot")
    head = team.branch("update", {"app.lock": "2\n"}, clone=bot)
    number = forge.open_pull(BOT, "update")
    forge.run_checks(number)
    assert team.judged(number) == ("passed", "explained by the exemption of updates") and team.accepts(head)

    team.branch("too-much", {"app.lock": "3\n", "src/app.py": "gone\n"}, clone=bot)
    beyond = forge.open_pull(BOT, "too-much")
    team.branch("borrowed", {"other.lock": "1\n"})
    borrowed = forge.open_pull(BOT, "borrowed")
    team.witness()
    assert [forge.gate(forge.head(each)) for each in (beyond, borrowed)] == [WAITS, WAITS]

    assert forge.merge(number, style="squash")
    team.witness(number)
    assert team.findings() == 0
    repo.git("switch", "-q", "--detach", "origin/main")
    repo.commit({"app.lock": "by hand\n"}, hooks=False)
    repo.git("push", "-q", "--no-verify", "origin", "HEAD:main")
    assert team.findings() == 1


@on("gitea", long=["github", "gitlab"])
def test_an_approval_outlasts_an_update_from_the_target_and_the_merge_of_the_pull_request_below(team):
    forge = team.hosted
    lower = team.pull("lower", {"src/lower.py": "lower\n"})
    upper = team.pull("upper", {"src/upper.py": "upper\n"}, target="lower")
    other = team.pull("other", {"src/other.py": "other\n"})
    for number in (lower, upper, other):
        forge.approve(number, "bob")
    team.witness()
    assert forge.gate(forge.head(upper)) is None and not team.accepts(forge.head(upper))

    assert forge.merge(lower, style="squash")
    forge.retarget(upper, "main")
    forge.update_branch(other, "bob")
    forge.run_checks(other)
    team.witness(runner=team.clone(WITNESS, "fresh"))
    assert [forge.gate(forge.head(each)) for each in (upper, other)] == [BY_BOB, BY_BOB]
    assert forge.merge(upper, style="squash") and forge.merge(other)
    team.witness()
    assert team.findings() == 0


@on("gitea", long=["github", "gitlab"])
def test_a_backport_needs_its_own_review_and_the_stable_branch_then_needs_none_for_the_trunk(team):
    forge, repo = team.hosted, team.repo
    repo.git("push", "-q", "origin", "main:stable")
    repo.set_policy("guarded = []", 'guarded = ["stable"]')
    fix = team.pull("fix", {"src/fix.py": "fixed\n"})
    backport = forge.open_pull("ada", "fix", "stable")
    forge.approve(fix, "bob")
    team.witness(fix)
    assert forge.gate(repo.head()) == WAITS, "the two share their head, and so their status"
    forge.close(backport)
    assert team.judged(fix) == BY_BOB and forge.merge(fix, style="squash")

    repo.git("switch", "-q", "--no-track", "-c", "backport", "origin/stable")
    repo.git(*UNHOOKED, "cherry-pick", "-x", "fix")
    team.push({"OLD.md": "Also here\n"})
    backport = forge.open_pull("ada", "backport", "stable")
    forge.run_checks(backport)
    assert team.judged(backport) == WAITS
    assert "+Also here" in team.comment(backport) and "+fixed" not in team.comment(backport)
    forge.approve(backport, "cy")
    assert team.judged(backport) == ("passed", "approved by Cy") and forge.merge(backport)

    forward = forge.open_pull("ada", "stable")
    forge.run_checks(forward)
    assert team.judged(forward)[0] == "passed" and forge.merge(forward)
    team.witness()
    assert team.findings() == 0


@on("gitea", long=["github", "gitlab"])
def test_an_agent_that_may_push_only_its_branch_finishes_its_task(team):
    forge = team.hosted
    task = team.repo.approved(start=False)
    team.repo.auto("sync")
    agent = team.sandbox.clone(forge.url(BOT), "cloud")
    agent.git("config", "user.email", f"{BOT}@example.com")
    only_its_branch = team.sandbox.bare("proxy.git")
    agent.git("config", "remote.origin.pushurl", only_its_branch)
    only_its_branch.write({"hooks/update": '#!/bin/sh\ntest "$1" = refs/heads/agent/greeting\n'})
    (only_its_branch.path / "hooks/update").chmod(0o755)
    agent.git("switch", "-qc", "agent/greeting")
    agent.auto("start", task, "--here")
    agent.finish({"src/greet.py": "hello\n"})
    agent.git("push", "-q", "origin", "HEAD")
    only_its_branch.git("push", "-q", forge.url(BOT), "agent/greeting")

    number = forge.open_pull(BOT, "agent/greeting")
    forge.run_checks(number)
    assert team.judged(number) == WAITS and team.task(task)["phase"] == "implement"
    forge.approve(number, "ada")
    assert team.judged(number) == ("passed", "approved by Ada") and forge.merge(number, style="squash")
    team.witness()
    assert team.task(task)["phase"] == "landed" and team.findings() == 0
