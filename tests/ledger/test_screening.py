"""No credential enters the ledger or the notes, unless a person says so."""

import json

from tests.credentials import github_token, has_leaked, noise, published
from tests.released import Installation
from tests.sandbox import SPEC
from tests.terminal import converse

TOKEN = github_token()
QUESTION = "Record it all the same?"


def test_every_way_in_is_refused_with_the_place_and_never_the_value(sandbox, repo):
    undrafted = repo.new("Undrafted")
    task = repo.new("Add greeting", "--start")
    repo.write_artifact(f"# Spec\n\nGreet.\n\nCall it with {TOKEN}.\n")
    policy, tasks = sandbox.folder / "policy.toml", sandbox.folder / "tasks.md"
    policy.write_text(f"# {TOKEN}\n" + repo.auto("policy", "show").stdout)
    tasks.write_text(f"- [ ] Harmless\n- [ ] Revoke {TOKEN}\n")
    places = {
        ("new", f"Revoke {TOKEN}"): "`title`",
        ("edit", undrafted, "--text", f"One\nTwo {TOKEN}"): "line 2 of `text`",
        ("edit", "--scope", TOKEN): "`scope`",
        ("comment", task, TOKEN): "`text`",
        ("advance",): "line 5 of SPEC.md",
        ("policy", "set", policy, "--yes"): "line 1 of policy.toml",
        ("import", tasks): f"{tasks}, line 2: `title`",
        ("import", tasks, "--dry-run"): f"{tasks}, line 2: `title`",
        ("run", "--goal", f"Use {TOKEN}", "--yes", "--agent-command", "true"): "`goal`",
    }
    for command, place in places.items():
        refusal = repo.refused(*command)
        assert refusal["message"].startswith(f"{place} holds a GitHub token;"), refusal
        assert refusal["error"] == "credential" and TOKEN[4:20].lower() not in json.dumps(refusal).lower()
    assert not has_leaked(repo, TOKEN)


def test_a_linked_work_tree_knows_the_secrets_of_the_main_one(sandbox, repo):
    password, task = noise(14), repo.new()
    repo.write({".env": f"DATABASE_URL=postgres://app:{password}@db/app\n"})
    repo.git("worktree", "add", "-q", "--detach", "../linked")
    message = repo.refused("comment", task, f"Log in with {password}", cwd="../linked")["message"]
    assert f"the password in DATABASE_URL of {repo.path / '.env'}" in message and password not in message
    repo.auto("comment", task, f"See {repo.head()}", env={"BUILD_KEY": repo.head()})


def test_only_a_person_at_a_terminal_overrules_and_is_asked_once_for_a_task(repo):
    new = ["git", "automaton", "new", "Revoke it", "--start", "--text", f"It is {TOKEN}"]
    assert QUESTION not in converse(repo, new, code=1, env={"AI_AGENT": "1"})
    converse(repo, new, (QUESTION, ""), code=1)
    assert not has_leaked(repo, TOKEN)
    converse(repo, new, (QUESTION, "y"))
    task = repo.json("approve", "--yes")["id"]
    shown = converse(repo, ["git", "automaton", "reject", task, "--reason", github_token(1), "--yes"], code=1)
    assert "holds a GitHub token" in shown and QUESTION not in shown


def test_what_an_earlier_release_stored_locks_no_task_and_stays_out_of_the_notes(sandbox):
    repo, old, in_check = sandbox.repo(), Installation(sandbox).program, noise(32, "0123456789abcdef")
    sandbox.setenv(SERVICE_TOKEN=in_check)
    options = ("--approver-key", sandbox.key("ada"), "--workflow", "standard", "--check", f"true {in_check}", "--yes")
    repo.run(old, "init", *options)
    repo.run(old, "new", f"{in_check} {TOKEN}", "--start")
    repo.write_artifact(SPEC)
    repo.auto("approve", "--yes")
    repo.finish({"src/new.py": "new\n"})
    repo.auto("land")
    note = repo.git("notes", "--ref=automaton", "show", "main")
    assert "Checks: true [secret]" in note and TOKEN not in note and in_check not in note
    repo.auto("trust", "add", "Grace", f"{sandbox.key('grace')}.pub", "--yes")


def test_a_commits_subject_is_masked_since_nobody_can_retype_it(repo):
    repo.git("switch", "-qc", "fix")
    repo.commit({"src/new.py": "new\n"}, f"Revoke {TOKEN} now", hooks=False)
    repo.auto("approve", "--change", "main..fix", "--yes")
    assert "revoke [secret] now" in published(repo) and not has_leaked(repo, TOKEN)


def test_the_one_word_of_a_development_database_is_no_secret(repo):
    repo.write({".env": "DATABASE_URL=postgres://inventory_service:inventory_service@localhost/inventory_service\n"})
    assert repo.json("new", "Rename inventory_service")["title"] == "Rename inventory_service"
