"""`approve --all`."""

from tests.loop.agents import Script, approved
from tests.sandbox import SPEC
from tests.terminal import converse


def quick(repo, title, files):
    repo.git("switch", "-q", "main")
    task = repo.new(title, "--quick")
    repo.commit(files)
    repo.auto("advance", code=3)
    return task


def test_everything_that_waits_takes_one_passphrase(sandbox, repo):
    key = sandbox.key("locked", "open sesame")
    repo.auto("trust", "add", "Bo", f"{key}.pub", "--yes")
    first = quick(repo, "First", {"README.md": "# One\n"})
    rival = quick(repo, "Rival", {"README.md": "# Two\n"})
    declined = quick(repo, "Declined", {"a.txt": "a\n"})
    repo.git("switch", "-q", "main")
    asking = repo.new("Asking")
    repo.auto("ask", asking, "Which colour?")
    planned = repo.new("Planned", "--text", SPEC)
    repo.auto("advance", planned, code=3)

    exchanges = [("Sign this?", "y"), ("Passphrase", "open sesame"), ("Sign this?", "n"), ("Your answer", "Blue")]
    command = ["git", "automaton", "approve", "--all", "--land", "--key", key]
    shown = converse(repo, command, *exchanges, ("Sign this?", "y"), code=1)

    assert shown.count("Passphrase") == 1
    assert f"{rival} conflicts with main" in shown
    standing = {task["id"]: (task["phase"], task["waiting"]) for task in repo.json("list", "--all")}
    assert standing == {
        first: ("landed", None),
        rival: ("implement", "approval"),
        declined: ("implement", "approval"),
        asking: ("spec", None),
        planned: ("implement", None),
    }


def test_a_script_signs_approvals_and_answers_nothing(repo):
    assert repo.json("approve", "--all", "--yes") == []
    task = quick(repo, "First", {"README.md": "# One\n"})
    asking = repo.new("Asking")
    repo.auto("ask", asking, "Which colour?")
    repo.git("switch", "-q", "main")
    assert "approve --all" in repo.refused("approve", "--yes")["hint"]
    after = {each["id"]: each["waiting"] for each in repo.json("approve", "--all", "--yes")}
    assert after == {task: None, asking: "answer"}


def test_a_lock_file_is_summed_up_unless_the_whole_is_asked_for(repo):
    packages = "".join(f'[[package]]\nname = "crate{n}"\nversion = "1.0.{n}"\n\n' for n in range(200))
    quick(repo, "Bump", {"Cargo.toml": "[package]\n", "Cargo.lock": f"version = 4\n\n{packages}"})
    shown = converse(repo, ["git", "automaton", "approve"], ("Sign this?", "n"), code=1)
    assert "200 added" in shown and "crate150" not in shown
    assert '+name = "crate150"' in repo.auto("approve", "--whole", "--yes").stdout


def test_the_agent_hears_of_a_conflict_before_anybody_signs(repo):
    first = quick(repo, "First", {"README.md": "# One\n"})
    quick(repo, "Rival", {"README.md": "# Two\n"})
    repo.auto("approve", first, "--land", "--yes")
    assert "conflicts with main in README.md: run `git merge --no-edit main`" in repo.json("status")["next"]
    assert "before anybody signs" in repo.auto("advance", code=3).stderr


def test_drafts_with_criteria_are_offered_last_and_only_to_a_person(repo):
    drafted = repo.new("Drafted", "--text", SPEC)
    repo.new("Vague", "--text", "Make it nice.")
    assert repo.json("approve", "--all", "--yes") == []
    command = ["git", "automaton", "approve", "--all"]
    converse(repo, command, ("Also read 1 draft spec", "n"))
    assert repo.json("list", "--waiting") == []
    converse(repo, command, ("Also read 1 draft spec", "y"), ("Sign this?", "y"))
    assert [task["id"] for task in repo.json("list", "--phase", "implement")] == [drafted]


def test_a_task_lands_with_the_complete_one_that_it_is_built_on(sandbox, repo):
    first = approved(repo, "First")
    second = approved(repo, "Second", after=[first], spec="It is pretty.\n")
    Script(sandbox).run(repo, "--continuous", code=3)
    repo.auto("approve", "--all", "--land", "--yes")
    assert {task["id"] for task in repo.json("list", "--phase", "landed")} == {first, second}
