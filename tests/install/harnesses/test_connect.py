import json
import shutil

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from gitflow_agent.agents.models.names import find_model
from gitflow_agent.git.repository import Repository
from gitflow_agent.harnesses import NAMES, all_harnesses, harness_named
from gitflow_agent.harnesses.facts import Harness
from gitflow_agent.install.harnesses.connect import found, guard_work_tree, uninstall
from gitflow_agent.install.harnesses.edits import YamlOptions
from gitflow_agent.install.harnesses.settings import LAUNCHER, json_hooks
from gitflow_agent.system import json_text
from tests.hooks.calls import payload, writing
from tests.released import Installation
from tests.sandbox import UNHOOKED, Repo

THEIRS = {"hooks": [{"type": "command", "command": "./lint"}]}
EXISTING = {
    ".claude/settings.local.json": json.dumps(
        {"permissions": {"allow": []}, "hooks": {"PreToolUse": [THEIRS]}}, indent=4
    ),
    ".gemini/settings.json": '\ufeff{\r\n\t// Mine.\r\n\t"url": "http://a/*b*/", /* é */\r\n\t"hooks": {}\r\n}\r\n',
    ".cursor/hooks.json": '{"version":1,"hooks":{"stop":[{"command":"./bell"}]}}',
    ".codex/config.toml": '# Mine.\nmodel = "m"',
    ".aider.conf.yml": "# Mine.\nread:\n  - STYLE.md\ngit-commit-verify: false # slow\n",
}
SETTINGS = {harness.name: harness.guard_file for harness in all_harnesses() if harness.has_hook}
JSON_HARNESSES = [harness.name for harness in all_harnesses() if harness.guard_form == "json hooks"]
SKILL = Harness.skill_file


def snapshot(repo):
    paths = [path for path in repo.path.rglob("*") if ".git" not in path.parts] + [repo.path / ".git/info/exclude"]
    return {
        str(path.relative_to(repo.path)): path.is_file() and (path.read_bytes(), path.stat().st_mode) for path in paths
    }


def installed(repo, name, sent, code=0, **options):
    """Runs the command that the harness's settings hold."""
    event = next(theirs for theirs, ours in harness_named(name).events.items() if ours == "before")
    entry = json_text.parse((repo.path / SETTINGS[name]).read_text())[harness_named(name).hooks_key][event][0]
    command = entry.get("bash") or entry.get("hooks", [entry])[0]["command"]
    return repo.run("sh", "-c", command, input=json.dumps(sent), code=code, **options)


def diagnosis(repo, name, **options):
    return next(each for each in repo.json("doctor", code=None, **options) if each["layer"] == name)


@pytest.mark.parametrize("existing", [{}, EXISTING])
def test_connecting_twice_changes_nothing_and_uninstalling_gives_back_every_byte(repo, existing):
    repo.write(existing)
    for name in existing:
        (repo.path / name).chmod(0o600)
    before = snapshot(repo)
    repo.auto("connect", *NAMES)
    once = snapshot(repo)
    shared = {SETTINGS[name] for name in ("codex", "gemini", "cursor", "antigravity")}
    shared |= {".codex/config.toml", ".aider.conf.yml"}
    assert set(repo.git("ls-files", "--others", "--exclude-standard").split()) == shared | existing.keys()
    assert "wrote" not in repo.auto("connect", *NAMES).stdout and snapshot(repo) == once
    assert str(repo.sandbox.folder) not in str(once) and "python" not in str(once)
    uninstall(repo.ledger().repository)
    assert snapshot(repo) == before and not (repo.path / ".git" / LAUNCHER).parent.exists()


def test_after_uninstalling_only_the_users_own_edits_differ(repo):
    repo.write(EXISTING)
    repo.auto("connect", *NAMES)
    edits = dict.fromkeys(EXISTING, ("Mine.", "Still mine.")) | {".cursor/hooks.json": ("./bell", "./gong")}
    for name, (old, new) in edits.items():
        repo.write({name: (repo.path / name).read_bytes().decode().replace(old, new)})
    rewritten = json.loads((repo.path / SETTINGS["codex"]).read_text())
    rewritten["hooks"]["Stop"][0]["hooks"] += THEIRS["hooks"]
    repo.write({SETTINGS["codex"]: json.dumps(rewritten, sort_keys=True), SKILL: "My own words.\n"})
    repo.auto("connect", *NAMES)

    assert f"left {SKILL}" in repo.auto("uninstall").stdout

    for name, (old, new) in edits.items():
        left = (repo.path / name).read_bytes().decode()
        assert left.rstrip("\n") == EXISTING[name].replace(old, new).rstrip("\n")
    assert json.loads((repo.path / SETTINGS["codex"]).read_text()) == {"hooks": {"Stop": [THEIRS]}}
    assert (repo.path / SKILL).read_text() == "My own words.\n" and repo.tip()


VALUES = st.recursive(
    st.none() | st.integers() | st.text('a/*",]}\\é', max_size=4),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text('a/",', max_size=2), inner, max_size=2),
    max_leaves=4,
)
HOOKS = st.dictionaries(st.sampled_from(["Stop", "PreToolUse", "Other"]), st.lists(st.just(THEIRS), max_size=2))


@given(
    st.fixed_dictionaries({}, optional={"a": VALUES, "hooks": HOOKS, "z": VALUES}), st.sampled_from([None, 0, 2, "\t"])
)
def test_hooks_go_into_any_json_and_come_out_without_a_trace(settings, indent):
    before, edit = json.dumps(settings, indent=indent), json_hooks(harness_named("claude"))
    after = edit.add(before)
    assert edit.is_in(after) and json.loads(after).get("z") == settings.get("z")
    assert edit.remove(after, before) == before


@pytest.mark.parametrize(
    "read", ["", "read:", "read: A.md", "read: [A.md]", "read: []", "read:\n- A.md", "\ufeffread: 'A.md' # x"]
)
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_aider_keeps_reading_what_it_read(read, ending):
    before, edit = f"{read}\nmodel: m\n".replace("\n", ending), YamlOptions(SKILL)
    theirs = ["A.md"] if "A.md" in read else []
    after = edit.add(before)
    assert yaml.safe_load(after) == {"read": [SKILL, *theirs], "model": "m", "git-commit-verify": True}
    left = yaml.safe_load(edit.remove(after, before))
    assert left.pop("read", []) == theirs and left == {"model": "m"}


@pytest.mark.parametrize("content", ['{"a": ', "[]", '{"hooks": []}', b"\xff\xfe{\x00"])
def test_settings_that_cannot_be_read_are_refused_and_left_alone(repo, content):
    repo.write({SETTINGS["gemini"]: content})
    before = snapshot(repo)
    assert SETTINGS["gemini"] in repo.refused("connect", "gemini")["message"]
    assert snapshot(repo) == before


def test_links_are_followed_only_within_the_project(repo):
    (repo.path / ".gemini").symlink_to(repo.sandbox.home)
    assert "symbolic link" in repo.refused("connect", "gemini")["message"]
    repo.write({".agents/skills/other/SKILL.md": "Other.\n", ".claude/settings.json": "{}"})
    (repo.path / ".claude/skills").symlink_to("../.agents/skills")
    before = snapshot(repo)
    repo.auto("connect", "claude", "cursor")
    assert (repo.path / SKILL).exists()
    uninstall(repo.ledger().repository)
    assert snapshot(repo) == before


def test_the_installed_command_answers_as_the_plain_one_does_from_any_folder_and_after_a_move(repo):
    repo.auto("connect", *JSON_HARNESSES)
    moved = Repo(repo.sandbox, repo.path.rename(repo.path.with_name("it's moved")))
    for name in JSON_HARNESSES:
        for sent in (writing(name, moved, "src/app.py"), payload(name, moved, "Read", {})):
            assert (
                installed(moved, name, sent, cwd="src").stdout
                == moved.auto("hook", name, "before", input=json.dumps(sent)).stdout
            )
    outside = {"cwd": moved.sandbox.home, "env": {"CLAUDE_PROJECT_DIR": str(moved)}}
    assert "has no task" in installed(moved, "claude", writing("claude", moved, "new.txt"), **outside).stdout


def test_a_teammate_without_the_program_is_not_locked_out_by_committed_settings(repo):
    repo.auto("connect", *NAMES)
    repo.git("add", "--force", *SETTINGS.values())
    repo.git(*UNHOOKED, "commit", "-qm", "Share the settings")
    theirs = repo.sandbox.clone(repo, "theirs", join=False)
    for name in JSON_HARNESSES:
        said = installed(theirs, name, writing(name, theirs, "src/app.py"), env={"PATH": "/usr/bin:/bin"}).text
        assert said == {"cursor": "{}\n", "antigravity": '{"decision":"allow"}\n'}.get(name, "")
    assert "cursor" in found(Repository.discover(theirs.path))
    assert f"left {SETTINGS['gemini']}, which is committed" in repo.auto("uninstall").stdout
    assert repo.git("status", "--porcelain") == ""


def test_settings_that_a_teammate_may_commit_are_never_overwritten_and_stop_no_task(repo):
    path = SETTINGS["gemini"]
    repo.git("switch", "-qc", "theirs")
    repo.commit({path: "{}\n"}, hooks=False)
    repo.git("switch", "-q", "main")
    repo.auto("connect", "gemini")
    assert "would be overwritten" in repo.run("git", "merge", "theirs", code=1).text

    repo.approved()
    repo.write({path: (repo.path / path).read_text() + "// Mine.\n", "src/app.py": "done\n"})
    repo.git("add", "-A")
    repo.run("sh", "-c", repo.run("git", "commit", "-mx", code=1).stderr.split("`")[1], cwd="src")
    repo.git("commit", "-mx")
    assert repo.finish({})["phase"] == "complete"
    repo.auto("land")


def test_starting_a_task_says_that_git_has_taken_the_guard_away(repo):
    repo.auto("connect", "gemini")
    assert "not guarded" not in repo.auto("new", "First", "--start").text
    repo.git("clean", "-fd")
    assert "git automaton connect gemini" in repo.auto("new", "Second", "--start").stderr


def test_a_plugin_file_that_holds_other_text_is_refused(repo):
    repo.write({SETTINGS["opencode"]: "// Mine.\n"})
    before = snapshot(repo)
    assert repo.refused("connect", "opencode")["error"] == "file_exists" and snapshot(repo) == before


def test_when_the_program_is_gone_writes_are_refused_and_the_shell_still_works(repo):
    repo.auto("connect", *JSON_HARNESSES)
    launcher = repo.path / ".git" / LAUNCHER
    launcher.write_text(launcher.read_text().replace("entry.py", "gone.py"))
    assert "has no task" in installed(repo, "claude", writing("claude", repo, "new.txt")).stdout, "found on PATH"
    bare = {"env": {"PATH": "/usr/bin:/bin"}}
    for name in JSON_HARNESSES:
        assert LAUNCHER in installed(repo, name, writing(name, repo, "new.txt"), code=2, **bare).stderr
        installed(repo, name, payload(name, repo, "Bash", {"command": '{"tool": "write"}'}), **bare)
    for tool in ("search_replace", "edit_file", "delete_file"):
        installed(repo, "cursor", payload("cursor", repo, tool, {"path": "new.txt"}), code=2, **bare)


@pytest.mark.parametrize("is_newest_git", [False, True])
def test_linked_work_trees_are_guarded_whether_made_before_or_after(repo, is_newest_git):
    if is_newest_git:
        repo.sandbox.use_newest_git()
    repo.git("worktree", "add", "-q", "../earlier")
    repo.auto("connect", "gemini")
    later = repo.json("start", repo.new(), "--worktree")["worktree"]
    repo.git("worktree", "add", "-q", "../by-hand")
    trees = [Repo(repo.sandbox, repo.path / folder) for folder in ("../earlier", later, "../by-hand")]
    for tree in trees:
        assert "may not change" in installed(tree, "gemini", writing("gemini", tree, "new.txt")).stdout
        assert tree.git("status", "--porcelain") == ""
    repo.auto("uninstall")
    assert not any((tree.path / ".gemini").exists() for tree in (repo, *trees))
    assert "post-checkout" not in repo.git("config", "--list") and not (repo.path / ".git/hooks/post-checkout").exists()


@pytest.mark.parametrize("is_linked", [False, True])
def test_a_new_work_tree_is_guarded_beside_the_users_own_checkout_hook(repo, is_linked):
    hook, log = repo.path / ".git/hooks/post-checkout", repo.sandbox.folder / "log"
    theirs = hook.with_name("dispatch") if is_linked else hook
    repo.write({theirs: '#!/bin/sh\n. "${0%/*}/helper"\n', ".git/hooks/helper": f'echo "${{0##*/}} $3" >> {log}\n'})
    theirs.chmod(0o755)
    if is_linked:
        hook.symlink_to("dispatch")
    before = sorted(repo.path.glob(".git/*")), hook.read_text()
    repo.auto("connect", "gemini", "codex")
    repo.git("worktree", "add", "-q", "../by-hand")
    tree = Repo(repo.sandbox, repo.path / "../by-hand")
    assert "may not change" in installed(tree, "gemini", writing("gemini", tree, "new.txt")).stdout
    assert log.read_text() == "post-checkout 1\n"
    repo.git("worktree", "remove", tree)
    uninstall(repo.ledger().repository)
    assert (sorted(repo.path.glob(".git/*")), hook.read_text()) == before and hook.is_symlink() == is_linked


def test_where_the_hooks_folder_is_not_ours_doctor_says_so_and_starting_a_task_connects_the_work_tree(repo):
    repo.git("config", "core.hooksPath", repo.sandbox.home)
    repo.auto("connect", "gemini")
    repo.git("worktree", "add", "-q", "../by-hand")
    tree = Repo(repo.sandbox, repo.path / "../by-hand")
    if not (tree.path / SETTINGS["gemini"]).exists():
        assert "not guarded" in diagnosis(repo, "post-checkout hook")["message"]
    tree.auto("new", "Add greeting", "--start")
    assert "may not change" in installed(tree, "gemini", writing("gemini", tree, "new.txt")).stdout


@pytest.mark.parametrize("is_newest_git", [False, True])
def test_git_neither_removes_nor_overwrites_a_copy_of_the_settings_that_was_edited(repo, is_newest_git):
    if is_newest_git:
        repo.sandbox.use_newest_git()
    path = SETTINGS["gemini"]
    repo.git("switch", "-qc", "theirs")
    repo.commit({path: "{}\n"}, hooks=False)
    repo.git("switch", "-q", "main")
    repo.auto("connect", "gemini")
    for name, command in (("removed", ("worktree", "remove", ".")), ("merged", ("merge", "theirs"))):
        repo.git("worktree", "add", "-q", f"../{name}")
        tree = Repo(repo.sandbox, repo.sandbox.folder / name)
        tree.write({path: (tree.path / path).read_text() + "// Mine.\n"})
        assert tree.run("git", *command, code=None).returncode
        assert (tree.path / path).read_text().endswith("// Mine.\n")


def test_a_change_to_tracked_settings_is_announced_and_stops_no_task(repo):
    repo.commit({SETTINGS["gemini"]: "{}\n"}, hooks=False)
    repo.approved()
    assert "approve --staged" in repo.auto("connect", "gemini").stdout
    assert repo.finish({"src/app.py": "done\n"})["phase"] == "complete"


def test_init_names_the_harnesses_that_it_finds_and_connects_none_unasked(sandbox):
    repo = sandbox.repo()
    repo.write({"GEMINI.md": ""})
    said = repo.auto("init", "--approver-key", sandbox.key("ada"), "--yes").text
    assert "git automaton connect gemini" in said and "connect codex" not in said
    assert not (repo.path / ".gemini").exists()


def test_doctor_tells_installed_from_running_and_names_what_would_skip_the_hook(repo):
    repo.write({"CLAUDE.md": ""})
    assert diagnosis(repo, "claude")["remedy"] == "run `git automaton connect claude`"
    repo.auto("connect", "claude", "codex", "gemini")
    assert "does not trust this project" in diagnosis(repo, "codex")["message"]
    assert diagnosis(repo, "claude")["state"] == "note"
    installed(repo, "claude", payload("claude", repo, "Read", {}))
    running = diagnosis(repo, "claude")
    assert running["state"] == "ok" and "--bare" in running["message"]

    switches = {
        "claude": (".claude/settings.json", '{"disableAllHooks": true}'),
        "codex": (".codex/config.toml", "[features]\nhooks = false\n"),
        "gemini": (".gemini/settings.json", '{"hooksConfig": {"disabled": ["git-automaton"]}}'),
    }
    Repo(repo.sandbox, repo.sandbox.home).write(dict(switches.values()))
    report = {each["layer"]: each for each in repo.json("doctor", code=1)}
    for name, (path, _) in switches.items():
        assert report[name]["state"] == "failed" and path in report[name]["message"]

    repo.write({f".git/{LAUNCHER}": None})
    shutil.rmtree(repo.path / ".gemini")
    report = {each["layer"]: each["message"] for each in repo.json("doctor", code=1)}
    assert "its launcher is gone" in report["claude"] and "is missing" in report["gemini"]


def test_doctor_and_the_models_name_follow_a_moved_home_folder(repo):
    moved = Repo(repo.sandbox, repo.sandbox.folder / "moved")
    moved.write({".gemini/settings.json": '{"hooksConfig": {"enabled": false}, "model": {"name": "g"}}'})
    env = {"GEMINI_CLI_HOME": str(moved)}
    repo.auto("connect", "gemini")
    assert f"`hooksConfig.enabled` is false in {moved}" in diagnosis(repo, "gemini", env=env)["message"]
    assert find_model("gemini", None, env)[0] == "g"


def test_an_unattended_opencode_keeps_the_users_plugins(sandbox):
    sandbox.setenv(OPENCODE_CONFIG_CONTENT='{"plugin": ["theirs"], "model": "m"}')
    repo = sandbox.repo()
    launch = guard_work_tree(Repository.discover(repo.path), "opencode")
    ours = repo.path / ".git/automaton-harness/opencode.js"
    assert json.loads(launch.env["OPENCODE_CONFIG_CONTENT"]) == {"plugin": ["theirs", ours.as_uri()], "model": "m"}
    assert "GitAutomaton" in ours.read_text()


def test_what_the_first_release_connected_needs_no_change(sandbox):
    """Codex would want every changed hook accepted again."""
    repo, release = sandbox.repo(), Installation(sandbox)
    repo.write(EXISTING)
    repo.run(release.program, "init", "--approver-key", sandbox.key("ada"), "--yes")
    before = snapshot(repo)
    names = [name for name in NAMES if name != "antigravity"]
    repo.run(release.program, "connect", *names)
    release.upgrade()

    def accepted_by_codex():
        lists = json.loads((repo.path / SETTINGS["codex"]).read_text())["hooks"].values()
        return [{**hook, "commandWindows": None} for entries in lists for hook in entries[0]["hooks"]]

    accepted = accepted_by_codex()
    assert [
        each for each in repo.json("doctor", code=None) if each["layer"] in names and each["state"] == "failed"
    ] == []
    assert "has no task" in installed(repo, "codex", writing("codex", repo, "new.txt")).stdout
    assert {each["layer"]: each["state"] for each in repo.json("doctor", code=None)}["opencode"] == "note"
    written = repo.auto("connect", *names).stdout
    assert (
        ".claude/" not in written.replace(".claude/skills", "")
        and "wrote .opencode/plugins/git-automaton.js" in written
    )
    assert accepted_by_codex() == accepted
    uninstall(repo.ledger().repository)
    assert snapshot(repo) == before
