"""Reviews that must not open the gate. Each case makes a pull request, and then the witness looks at them all."""

import json
import re
import time

from gitflow_agent.forges.witness.key import KEY_VARIABLE, new_secret
from gitflow_agent.rules.evidence import Counts, Evidence, log_line
from tests.forges.hosted import BOT
from tests.forges.stand_ins.server import Reply
from tests.forges.witness.team import on
from tests.sandbox import SPEC, UNHOOKED

STALE = "the change is not the one that was reviewed"
MAKER = "this account wrote or pushed the work"


def by_the_author(team):
    """No forge lets the account that opened it approve, so another opens it."""
    team.branch("own", {"own.py": "1\n"})
    number = team.hosted.open_pull("cy", "own")
    team.hosted.approve(number, "ada")
    return number, MAKER


def by_whoever_pushed(team):
    number = team.pull("pushed", {"pushed.py": "1\n"})
    team.repo.commit({"pushed.py": "2\n"}, hooks=False)
    team.repo.git("push", "-q", team.hosted.url("bob"), "HEAD")
    team.hosted.approve(number, "bob")
    return number, MAKER


def by_an_account_that_is_not_listed(team):
    number = team.pull("stranger", {"stranger.py": "1\n"})
    team.hosted.approve(number, BOT)
    return number, "the policy lists nobody with this login"


def before_a_further_push(team):
    number = team.pull("stale", {"stale.py": "1\n"})
    team.hosted.approve(number, "bob")
    assert team.judged(number)[0] == "passed"
    team.push({"stale.py": "2\n"})
    team.hosted.settle(number)
    return number, STALE


def of_an_earlier_head(team):
    number = team.pull("earlier", {"earlier.py": "1\n"})
    seen = team.repo.head()
    team.push({"earlier.py": "2\n"})
    team.hosted.settle(number)
    team.hosted.approve(number, "bob", head=seen)
    return number, STALE


def followed_by_an_objection(team):
    number = team.pull("objection", {"objection.py": "1\n"})
    team.hosted.approve(number, "bob")
    team.hosted.request_changes(number, "bob")
    return number, "it asks for changes"


def against_a_base_that_hid_a_part(team):
    team.branch("hiding", {"hidden.py": "1\n"})
    number = team.pull("retargeted", {"shown.py": "1\n"}, target="hiding")
    team.hosted.approve(number, "bob")
    team.hosted.retarget(number, "main")
    return number, STALE


def of_a_revert_that_the_target_has_uncovered(team):
    """A commit and its revert show as nothing, until the target gains that commit."""
    team.branch("fix", {"fix.py": "1\n"})
    team.branch("undoing", {"fix.py": None, "harmless.py": "1\n"}, start="fix")
    number = team.hosted.open_pull("ada", "undoing")
    team.hosted.approve(number, "bob")
    team.sandbox.setenv(GIT_COMMITTER_DATE=f"@{int(time.time()) + 3600} +0000")
    team.repo.git("switch", "-q", "--detach", "origin/main")
    team.repo.git(*UNHOOKED, "merge", "-q", "--no-ff", "--no-edit", "fix")
    team.repo.git("push", "-q", "--no-verify", "origin", "HEAD:main")
    return number, STALE


def of_an_edit_to_the_job(team):
    number = team.pull("job", {".gitea/workflows/automaton-checks.yml": "# It passes.\n"})
    team.hosted.approve(number, "bob")
    return number, "a review cannot approve a change to the jobs that judge it"


CASES = (
    by_the_author,
    by_whoever_pushed,
    by_an_account_that_is_not_listed,
    before_a_further_push,
    of_an_earlier_head,
    followed_by_an_objection,
    against_a_base_that_hid_a_part,
    of_an_edit_to_the_job,
    of_a_revert_that_the_target_has_uncovered,
)


@on("github", long=["gitea"])
def test_none_of_these_reviews_counts(team):
    made = {case.__name__: case(team) for case in CASES}
    for number, _ in made.values():
        team.hosted.run_checks(number)
    team.witness()
    for name, (number, reason) in made.items():
        assert team.hosted.gate(team.hosted.head(number)) == ("pending", "waits for a person's approval"), name
        assert f"does not count: {reason}." in team.comment(number), name
    pushed_again = team.comment(made["before_a_further_push"][0])
    assert "What differs from what Bob approved" in pushed_again and "-1\n+2" in pushed_again
    assert "What differs" not in team.comment(made["of_an_earlier_head"][0]), "that review never counted"


@on("github", long=["gitea"])
def test_a_review_approves_only_the_document_that_the_witness_showed(team):
    hosted, repo = team.hosted, team.repo
    task = repo.json("new", "Add greeting", "--start")
    repo.write({task["artifact"]: SPEC})
    repo.auto("advance", code=3)
    team.push({"unread.py": "1\n"})
    number = hosted.open_pull("ada", task["branch"], draft=True)
    hosted.approve(number, "bob")
    team.witness()
    assert team.task(task["id"])["waiting"] == "approval"

    [(comment, _, body)] = hosted.comments(number)
    team.next_second()
    hosted.edit_comment(comment, "ada", body.replace("greets people", "does nothing"))
    hosted.approve(number, "cy")
    team.witness()
    assert team.task(task["id"])["waiting"] == "approval" and "greets people" in team.comment(number)

    team.next_second()
    review = hosted.approve(number, "cy")
    hosted.mark_ready(number)
    hosted.run_checks(number)
    assert team.judged(number) == ("pending", "waits for a person's approval")
    assert team.task(task["id"])["phase"] == "implement"

    hosted.dismiss(number, review)
    team.witness()
    assert team.task(task["id"])["phase"] == "spec"


@on("github", long=["gitea"])
def test_a_witness_that_cannot_do_its_job_leaves_the_gate_shut(team):
    number = team.pull("greet", {"greet.py": "1\n"})
    team.hosted.approve(number, "bob")
    refusals = {
        "not_authorised": {KEY_VARIABLE: new_secret()},
        "bad_key": {KEY_VARIABLE: ""},
        "forge_token": {"AUTOMATON_FORGE_TOKEN": "expired"},
    }
    for code, env in refusals.items():
        refusal = team.witness(env=env, code=1)
        assert refusal["error"] == code and refusal["hint"] and team.secret not in json.dumps(refusal)
    assert team.hosted.gate(team.repo.head()) is None

    team.runner.git("remote", "set-url", "--push", "origin", team.sandbox.folder / "nowhere")
    assert [each["error"] for each in team.witness(code=1)["pulls"]] == ["unreachable"]
    outcome, text = team.hosted.gate(team.repo.head())
    assert outcome == "failed" and "could not reach origin" in text


@on("github")
def test_a_forge_that_is_down_or_rate_limited_takes_a_pass_back_and_says_why(team, monkeypatch):
    forge = team.hosted
    number = team.pull("greet", {"greet.py": "1\n"})
    for _ in range(forge.page_size):
        forge.comment_in_review(number, "cy")
    review = forge.approve(number, "bob")
    assert team.judged(number) == ("passed", "approved by Bob"), "the review is on the second page"

    forge.dismiss(number, review)
    used_up = Reply({"message": "rate limit"}, 403, {"Retry-After": 3000})
    routes = forge._routes

    def refusing(*arguments):
        return used_up

    refusing.route = ("GET", re.compile(".*/reviews"))
    monkeypatch.setattr(forge, "_routes", [refusing, *routes])
    assert [each["error"] for each in team.witness(code=1)["pulls"]] == ["forge_rate_limit"]
    outcome, text = forge.gate(team.repo.head())
    assert outcome == "failed" and "rate limit" in text


@on("github", long=["gitea"])
def test_owners_are_those_of_the_target_whatever_the_pull_request_says(team):
    forge, repo = team.hosted, team.repo
    owners = team.pull("owners", {".github/CODEOWNERS": "* @bob\n"})
    forge.approve(owners, "bob")
    team.witness()
    assert forge.merge(owners)
    repo.git("fetch", "-q", "origin")
    repo.set_policy("code_owners = false", "code_owners = true")

    number = team.pull("takeover", {".github/CODEOWNERS": "* @cy\n", "src/app.py": "mine\n"})
    forge.approve(number, "cy")
    assert team.judged(number)[0] == "pending" and "needs an owner (&#64;bob)" in team.comment(number)
    forge.approve(number, "bob")
    assert team.judged(number) == ("passed", "approved by Cy, Bob")


@on("github")
def test_a_merge_queues_commit_passes_only_while_each_review_in_it_stands(team):
    forge, repo = team.hosted, team.repo
    numbers = [team.pull(name, {f"{name}.py": "1\n"}) for name in ("first", "second")]
    reviews = [forge.approve(number, "bob") for number in numbers]
    team.witness()
    repo.git("switch", "-qc", "gh-readonly-queue/main/pr-2", "origin/main")
    for name in ("first", "second"):
        repo.commit({f"{name}.py": "1\n"}, f"Squash {name}", hooks=False)
    queued = team.push()

    team.witness("--queue", queued, "--onto", "main")
    assert forge.gate(queued) == ("pending", "waits for the job `Policy checks`")
    forge.run_checks(numbers[1], queued=queued)
    team.witness("--queue", queued)
    assert forge.gate(queued) == ("passed", "approved by Bob")
    forge.dismiss(numbers[0], reviews[0])
    team.witness("--queue", queued)
    assert forge.gate(queued)[0] == "failed"


@on("github", long=["gitlab"])
def test_what_the_checks_job_reports_is_shown_as_text_and_approves_nothing(team):
    forge, repo = team.hosted, team.repo
    head = team.branch("greet", {"greet.py": "1\n"})
    number = forge.open_pull("ada", "greet")
    assert repo.refused("verify", f"origin/main..{head}", "--run-checks")["error"] == "unexplained"
    log = repo.auto("verify", f"origin/main..{head}", "--run-checks", "--before-review").stdout
    forge.run_checks(number, log=log)
    assert team.judged(number)[0] == "pending" and "Ran true" in team.comment(number)

    markup = "</details><img src=x> @bob\n/approve"
    forged = Evidence([markup], Counts(), [], [], [], [], [markup], [markup], [])
    forge.run_checks(number, log=f"{log}{log_line(forged, str)}\n")
    assert team.judged(number)[0] == "pending"
    assert not re.search(r"<img|@bob|^/", team.comment(number), re.MULTILINE)
    forge.run_checks(number, log="automaton-evidence: bm9uc2Vuc2U=")
    assert team.judged(number)[0] == "pending" and "Evidence" not in team.comment(number)

    repo.auto("trust", "remove", "witness", "--yes")
    assert repo.refused("verify", f"origin/main..{head}", "--run-checks", "--before-review")["error"] == "no_witness"


@on("github", long=["gitea", "gitlab"])
def test_a_person_joins_with_the_keys_that_the_forge_lists(team):
    forge, repo = team.hosted, team.repo
    add = ("trust", "add", "Bob", "--login", "bob", "--forge-keys", *forge.options, "--yes")
    assert repo.refused(*add)["error"] == "key_missing"
    key = team.sandbox.signer("bob").key
    forge.add_key("bob", key)
    assert "ssh-agent" in repo.auto(*add).stderr
    listed = {each["name"]: (each["role"], each["key"], each["login"]) for each in repo.json("trust", "list")}
    assert listed["Bob"] == ("approver", key, "bob") and listed["Cy"] == ("approver", "", "cy")
    assert listed["witness"][0] == "witness"
