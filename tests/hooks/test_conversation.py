"""What the model is told after a shell command, at the start, and when it stops."""

from tests.hooks.calls import after_shell, hook, payload
from tests.sandbox import SPEC, UNHOOKED_GIT


def stop(repo, harness="claude", env=None, **fields):
    return hook(repo, harness, {"cwd": str(repo), **fields}, "stop", env=env)


def test_shell_writes_during_planning_are_reported_whatever_made_them(repo):
    repo.write({"mine.txt": "from before the task\n"})
    task = repo.json("new", "Add login", "--start")
    repo.write({"README.md": "the person is typing\n"})
    commands = {
        "echo x > redirected.txt": "redirected.txt",
        "sed -i s/line/row/ src/app.py": "src/app.py",
        "cp -p src/app.py copy.py": "copy.py",
        "python3 -c \"open('script ü.txt', 'w')\"": "script ü.txt",
        "echo again >> redirected.txt": "redirected.txt",
        "rm -r src": "src/app.py",
    }
    for command, path in commands.items():
        said = after_shell(repo, command)
        assert f"error: {path} may not change: {task['id']} is in spec\n" in said and "git automaton advance" in said
    for harmless in ("echo '> x.txt' >&2", f"echo text >> {task['artifact']}", "touch t; rm t", "git checkout -q src"):
        assert after_shell(repo, harmless) is None


def test_allowed_and_ignored_files_are_not_reported(repo):
    repo.commit({".gitignore": "build/\n"}, hooks=False)
    repo.approved("Add login", "--scope", "src/")
    assert after_shell(repo, "mkdir build; touch build/out src/new.py") is None
    assert after_shell(repo, "git add src && git commit -qm Work && git automaton advance") is None
    assert "verify role" in after_shell(repo, "touch src/more.py", env={"AUTOMATON_ROLE": "verify"})


def test_a_commit_that_skipped_the_hooks_is_reported_once(repo):
    sneak = f"echo x >> src/app.py && {UNHOOKED_GIT} commit -qam Sneak"
    assert "src/app.py may not change: the branch main has no task" in after_shell(repo, sneak)
    assert after_shell(repo, "true") is None
    repo.new("Add login", "--start")
    assert "is in spec (changed by" in after_shell(repo, sneak)


def test_the_brief_comes_at_the_start_after_compaction_and_when_the_phase_changes(repo):
    started = hook(repo, "claude", {"hook_event_name": "SessionStart", "cwd": str(repo)})["hookSpecificOutput"]
    assert started == {"hookEventName": "SessionStart", "additionalContext": repo.json("brief")["brief"]}
    assert after_shell(repo, "git automaton new Login --start") == repo.json("brief")["brief"]
    assert after_shell(repo, "true") is None
    reading = payload("cursor", repo, "Read", {})
    assert hook(repo, "cursor", reading, "after") is None
    assert hook(repo, "cursor", {"cwd": str(repo)}, "compact") is None
    assert hook(repo, "cursor", reading, "after") == {"additional_context": repo.json("brief")["brief"]}


def test_a_harness_that_runs_two_hooks_is_briefed_once(repo):
    repo.auto("connect", "claude", "cursor")
    sent = {"cursor_version": "3.9", "workspace_roots": [str(repo)]}
    assert hook(repo, "claude", sent, "start") is None
    assert hook(repo, "cursor", sent, "start")["additional_context"]


def test_autopilot_goes_on_until_a_person_is_needed(repo):
    assert stop(repo) is None
    task = repo.json("new", "Add login", "--start")
    assert stop(repo) is None, "it may question the person"
    repo.write({task["artifact"]: SPEC})
    assert stop(repo)["decision"] == "block"
    repo.auto("advance", code=3)
    assert stop(repo) is None
    repo.auto("approve", "--yes")
    assert "commit the work, then run `git automaton advance`" in stop(repo, "cursor")["followup_message"]
    repo.commit({"src/app.py": "done\n"})
    repo.auto("advance")
    assert "VERDICT.md" in stop(repo)["reason"]
    repo.write_artifact("Verdict: pass\n")
    repo.auto("advance")
    assert stop(repo) is None


def test_autopilot_gives_up_on_an_agent_that_gets_nowhere(repo):
    repo.approved()
    assert stop(repo) and stop(repo) is None
    urged = []
    for attempt in range(4):
        repo.write({"src/app.py": f"attempt {attempt}\n"})
        urged.append(bool(stop(repo)))
    assert urged == [True, True, False, False]


def test_autopilot_keeps_out_of_loops_plans_and_interruptions_and_can_be_switched_off(repo):
    repo.approved()
    assert stop(repo, env={"AUTOMATON_ROLE": "implement"}) is None
    assert stop(repo, permission_mode="plan") is None
    assert stop(repo, "cursor", status="aborted") is None
    repo.write({".automaton/config.toml": "autopilot = false\n"})
    assert stop(repo) is None
    assert "report the state and the next command" in repo.auto("brief").stdout
    repo.write({".automaton/config.toml": None})
    assert stop(repo)
